// SPDX-License-Identifier: GPL-2.0
#pragma once

namespace pci_model {

enum class LogLevel { silent, warnings, verbose };

// What each line starts with. The text is not copied.
void set_log_name(const char* program);
void set_log_level(LogLevel level);

// Something that only a faulty driver causes. A guest cannot flood the log with these.
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

// Shown with --verbose.
[[gnu::format(printf, 1, 2)]] void trace(const char* format, ...);

}  // namespace pci_model
