// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <vector>

#include "base/bits.hpp"
#include "device/clock.hpp"

namespace mlx5_model {

// The packets of a pcap file, in memory.
class Capture {
 public:
  struct Packet {
    Duration time;  // since the first packet
    std::vector<u8> bytes;
  };

  // Throws, naming the cause, unless it is a whole capture of Ethernet frames.
  explicit Capture(const std::string& path);

  [[nodiscard]] std::span<Packet> packets() { return packets_; }
  [[nodiscard]] std::span<const Packet> packets() const { return packets_; }

 private:
  std::vector<Packet> packets_;
};

}  // namespace mlx5_model
