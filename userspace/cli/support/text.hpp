// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hmm_p2p::inline support {

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// What follows the first `marker`; empty if there is none.
[[nodiscard]] std::string_view after(std::string_view text, std::string_view marker);
[[nodiscard]] std::string_view trim(std::string_view text);
/// Leaves empty pieces out.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text,
                                                  std::string_view separators);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] bool is_hex(std::string_view text);
/// The number at the start of `text`, or 0.
[[nodiscard]] std::uint64_t leading_number(std::string_view text, int base = 10);
/// What follows "`key`:" on the first such line, as in /proc/meminfo; empty if there is none.
[[nodiscard]] std::string field_of(const std::string& text, const std::string& key);

/// "1,234,567", or "unknown".
[[nodiscard]] std::string count_text(std::optional<std::uint64_t> value);
[[nodiscard]] std::string decimal_text(double value, int decimals);
/// At least three significant digits: "12,345", "12.3", "0.0123".
[[nodiscard]] std::string figure_text(double value);
/// Replaces control characters, by which a file or a peer could steer the terminal.
[[nodiscard]] std::string printable(std::string text, char stand_in = ' ');

}  // namespace hmm_p2p::inline support
