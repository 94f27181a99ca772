// SPDX-License-Identifier: GPL-2.0
#include "support/size.hpp"

#include <array>
#include <charconv>
#include <cstdio>
#include <stdexcept>

namespace hmm_p2p::inline support {
namespace {

struct size_unit {
  std::string_view name;
  std::uint64_t bytes;
};
constexpr std::array<size_unit, 4> size_units{
    {{"GiB", kib* mib}, {"MiB", mib}, {"KiB", kib}, {"B", 1}}};

}  // namespace

std::uint64_t parse_size(std::string_view text, std::uint64_t largest) {
  std::uint64_t count = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), count);
  const std::string_view suffix = rest == text.end() ? "B" : std::string_view(rest, text.end());
  for (const auto& [name, bytes] : size_units) {
    const bool named = suffix == name || suffix == name.substr(0, 1);
    if (named && failure == std::errc{} && count > 0 && count <= largest / bytes) {
      return count * bytes;
    }
  }
  throw std::invalid_argument("'" + std::string(text) + "' is not a size from 1 B to " +
                              size_text(largest) + ", such as 4096, 64K or 8M");
}

std::string size_text(std::uint64_t bytes) {
  for (const size_unit& unit : size_units) {
    if (bytes != 0 && bytes % unit.bytes == 0) {
      return std::to_string(bytes / unit.bytes) + " " + std::string(unit.name);
    }
  }
  return "0 B";
}

std::string rounded_size_text(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  while (amount >= 1024) {
    amount /= 1024;
    ++unit;
  }
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), amount < 100 ? "%.3g %s" : "%.0f %s", amount,
                units.at(unit));
  return text.data();
}

}  // namespace hmm_p2p::inline support
