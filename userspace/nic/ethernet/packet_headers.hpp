// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>

#include "base/bits.hpp"

namespace mlx5_model {

// A packet's outer headers as flow tables match them, or a mask for such: fte_match_set_lyr_2_4.
using PacketHeaders = std::array<u8, 64>;

[[nodiscard]] PacketHeaders parse_headers(ConstBytes packet);

// Whether it is an IP fragment other than the first, and so has no ports to match.
[[nodiscard]] bool is_later_fragment(ConstBytes packet);

// Whether parse_headers() fills in every field of the mask.
[[nodiscard]] bool can_match_on(const PacketHeaders& mask);

}  // namespace mlx5_model
