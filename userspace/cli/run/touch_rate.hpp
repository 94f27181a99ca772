// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <compare>
#include <limits>
#include <string>
#include <string_view>

namespace hmm_p2p::run {

/// How often the GPU passes over memory that has been moved to it.
struct touch_rate {
  static constexpr unsigned unlimited = std::numeric_limits<unsigned>::max();

  /// "once", "infinite", or a number of passes a second.
  [[nodiscard]] static touch_rate parse(std::string_view text);
  [[nodiscard]] std::string to_string() const;

  auto operator<=>(const touch_rate&) const = default;

  unsigned passes_per_second = 0;
};

inline constexpr touch_rate touch_once{0};
inline constexpr touch_rate touch_infinite{touch_rate::unlimited};

}  // namespace hmm_p2p::run
