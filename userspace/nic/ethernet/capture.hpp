// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <vector>

#include "base/bits.hpp"
#include "device/clock.hpp"

namespace mlx5_model {

// The packets of a capture as Ethernet frames, in memory and in the order of the file.
class Capture {
 public:
  struct Packet {
    Duration time;  // since the first packet; it never decreases
    std::vector<u8> bytes;
  };

  // Shortens the gaps between packets to `max_gap`. Throws, naming the cause, if the file cannot
  // be replayed.
  explicit Capture(const std::string& path, Duration max_gap = Duration::max());

  [[nodiscard]] std::span<Packet> packets() { return packets_; }
  [[nodiscard]] std::span<const Packet> packets() const { return packets_; }
  // Lines for the user: the replay's length, then a warning for each surprise that it holds.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::vector<Packet> packets_;
  std::vector<std::string> notes_;
};

}  // namespace mlx5_model
