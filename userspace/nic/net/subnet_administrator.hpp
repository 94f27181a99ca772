// SPDX-License-Identifier: GPL-2.0
// The part of a subnet manager that rdma_cm and IPoIB ask: paths and multicast groups. It keeps no
// state, and derives each answer from the GIDs, so linked models agree without a word.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "net/packet.hpp"

namespace mlx5_model {

inline constexpr u32 kSubnetManagerLid = 1;

using Mad = std::array<u8, 256>;

[[nodiscard]] bool is_administration_request(const Mad& mad);

// `find_port` gives the LID of a port that can be reached.
[[nodiscard]] Mad administer(const Mad& request,
                             const std::function<std::optional<u32>(const Gid&)>& find_port);

}  // namespace mlx5_model
