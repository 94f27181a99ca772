// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hmm_p2p::bench {

/// Throws if the file is over 64 MiB.
[[nodiscard]] std::string read_file(const std::string& path);
/// A reader sees the old contents or the new, never a part.
void replace_file(const std::string& path, const std::string& contents);
/// What follows "`key`:" on the first such line, as in /proc/meminfo; empty if there is none.
[[nodiscard]] std::string field_of(const std::string& text, const std::string& key);

/// "1,234,567", or "unknown".
[[nodiscard]] std::string count_text(std::optional<std::uint64_t> value);
/// At least three significant digits: "12,345", "12.3", "0.0123".
[[nodiscard]] std::string figure_text(double value);
/// Control characters become spaces.
[[nodiscard]] std::string printable(std::string text);

using table = std::vector<std::vector<std::string>>;
/// The first column is set to the left and the others to the right.
[[nodiscard]] std::string align(const table& rows);

}  // namespace hmm_p2p::bench
