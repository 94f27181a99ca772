// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <span>

namespace hmm_p2p {

inline ibv_recv_wr receive_request(std::span<const ibv_sge> segments, std::uint64_t id) {
  return {.wr_id = id,
          .next = nullptr,
          .sg_list = const_cast<ibv_sge*>(segments.data()),
          .num_sge = static_cast<int>(segments.size())};
}

}  // namespace hmm_p2p
