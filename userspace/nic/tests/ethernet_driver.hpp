// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "tests/driver.hpp"

namespace mlx5_model::test {

// A UDP packet in an Ethernet frame, with a payload of `size` bytes that are all `fill`.
[[nodiscard]] std::vector<u8> udp_frame(u16 port, u8 fill, std::size_t size = 32);

// A big-endian pcap file with a packet every millisecond.
[[nodiscard]] std::vector<u8> pcap_of(const std::vector<std::vector<u8>>& frames);

// A raw packet queue behind two flow tables, the first of which misses.
class RawQueue {
 public:
  explicit RawQueue(Driver& driver);

  Reply add_rule(u16 udp_port);
  Reply delete_rule();
  [[nodiscard]] u32 out_of_buffer();

  Ring cq;
  Ring receives;

 private:
  Driver& driver_;
  u32 counter_set_;
  u32 tir_;
  u32 table_;
  u32 group_;
};

}  // namespace mlx5_model::test
