// SPDX-License-Identifier: GPL-2.0
// lspci's lines, and the names or numbers by which they tell classes, vendors and devices.
#pragma once

#include "doctor/machine.hpp"
#include "support/text.hpp"

#include <array>
#include <string_view>

namespace hmm_p2p::doctor {

template <std::size_t Size>
using name_table = std::array<std::pair<std::string_view, std::uint16_t>, Size>;

/// The value of the first name that is in `text`.
template <std::size_t Size>
[[nodiscard]] std::optional<std::uint16_t> look_up(const name_table<Size>& table,
                                                   std::string_view text) {
  for (const auto& [name, value] : table) {
    if (contains(text, name)) return value;
  }
  return std::nullopt;
}

/// Those that are not empty, each cut to 1,024 bytes, which is more than lspci prints.
[[nodiscard]] std::vector<std::string_view> lines_of(std::string_view text);

/// From a name, a number (-n) or both (-nn); 0 if it is none that matters here.
[[nodiscard]] std::uint16_t class_named(std::string_view kind);

/// Sets the description, and the IDs as far as the name tells them.
void parse_device_name(std::string_view name, pci_function& function);

/// The class that the name of a GPU or a NIC implies, for a source without classes; otherwise 0.
[[nodiscard]] std::uint16_t class_implied(const pci_function& function);

}  // namespace hmm_p2p::doctor
