// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <net/ethernet.h>
#include <netinet/ip.h>

#include <array>
#include <cstddef>

namespace hmm_p2p::stream {

/// Enough of an Ethernet frame for two VLAN tags and the IPv4 flags.
using frame_start = std::array<std::byte, 32>;

/// Whether the frame holds a fragment of an IPv4 datagram, and not the last one.
[[nodiscard]] inline bool has_more_fragments(const frame_start& frame) {
  constexpr std::size_t tag_size = 4;
  const auto word = [&](std::size_t at) {
    return std::to_integer<unsigned>(frame.at(at)) << 8 |
           std::to_integer<unsigned>(frame.at(at + 1));
  };
  std::size_t type = offsetof(ether_header, ether_type);
  for (int tags = 0; tags < 2 && (word(type) == ETH_P_8021Q || word(type) == ETH_P_8021AD);
       ++tags) {
    type += tag_size;
  }
  return word(type) == ETH_P_IP && (word(type + 2 + offsetof(iphdr, frag_off)) & IP_MF) != 0;
}

}  // namespace hmm_p2p::stream
