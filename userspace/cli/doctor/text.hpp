// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hmm_p2p::doctor {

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

[[nodiscard]] std::string pci_address(unsigned domain, unsigned bus, unsigned slot,
                                      unsigned function);
/// "256 MiB"
[[nodiscard]] std::string size_text(std::uint64_t bytes);
/// Replaces control characters, by which a file could steer the terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// UTF-8 with LF line ends, from UTF-8 or UTF-16 with any line ends. Throws if it is not text.
[[nodiscard]] std::string decode_text(std::string_view bytes);
/// Undoes what terminals and web pages add: colour codes, odd spaces and quoting.
[[nodiscard]] std::string clean_paste(std::string_view text);

}  // namespace hmm_p2p::doctor
