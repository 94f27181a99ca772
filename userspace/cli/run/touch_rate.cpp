// SPDX-License-Identifier: GPL-2.0
#include "run/touch_rate.hpp"

#include <charconv>
#include <stdexcept>

namespace hmm_p2p::run {

touch_rate touch_rate::parse(std::string_view text) {
  constexpr unsigned highest = 1'000'000;
  if (text == "once") return touch_once;
  if (text == "infinite") return touch_infinite;
  unsigned rate = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), rate);
  if (failure != std::errc{} || end != text.end() || rate == 0 || rate > highest) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is not a GPU touch rate: use once, infinite, or 1 to " +
                                std::to_string(highest) + " passes a second");
  }
  return {rate};
}

std::string touch_rate::to_string() const {
  if (*this == touch_once) return "once";
  if (*this == touch_infinite) return "infinite";
  return std::to_string(passes_per_second);
}

}  // namespace hmm_p2p::run
