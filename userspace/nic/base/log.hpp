// SPDX-License-Identifier: GPL-2.0
#pragma once

namespace mlx5_model {

enum class LogLevel { silent, warnings, verbose };

void set_log_level(LogLevel level);

// Something that only a faulty driver causes. A guest cannot flood the log with these.
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

// Shown with --verbose.
[[gnu::format(printf, 1, 2)]] void trace(const char* format, ...);

}  // namespace mlx5_model
