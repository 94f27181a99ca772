// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/endpoint.hpp>

#include <infiniband/verbs.h>

#include <cstring>
#include <optional>

namespace hmm_p2p {

inline ibv_ah_attr route_to(const endpoint& peer, std::uint8_t port,
                            std::optional<std::uint8_t> gid_index) {
  constexpr std::uint8_t hop_limit = 64;
  ibv_ah_attr route{};
  route.dlid = peer.lid;
  route.port_num = port;
  if (gid_index) {
    route.is_global = 1;
    route.grh.sgid_index = *gid_index;
    route.grh.hop_limit = hop_limit;
    std::memcpy(route.grh.dgid.raw, peer.gid.data(), peer.gid.size());
  }
  return route;
}

}  // namespace hmm_p2p
