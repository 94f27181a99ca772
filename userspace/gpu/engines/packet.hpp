// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "memory/memory_hub.hpp"

namespace amdgpu_model {

/// Thrown for a packet that is malformed, or that the model does not implement.
struct bad_packet {
  const char* reason;
};

/// How long a queue waits before it looks again at a word that it polls.
inline constexpr std::chrono::milliseconds poll_interval{1};

/// The dwords from a queue's read position to its write position. They are fetched as they are
/// used.
class packet {
 public:
  /// In dwords. A position wraps at `mask`.
  struct span {
    u64 position;
    u64 available;
    u64 mask;
  };

  packet(memory_hub& hub, gpu_address buffer, span dwords)
      : hub_(hub), buffer_(buffer), dwords_(dwords) {}

  [[nodiscard]] u32 vmid() const { return buffer_.vmid; }

  /// Returns `size`, if the packet can be that long.
  u64 require(u64 size) const {
    if (size > dwords_.available) throw bad_packet{"it ends beyond what was submitted"};
    return size;
  }

  [[nodiscard]] u32 operator[](u64 index) const {
    require(index + 1);
    return hub_.load<u32>(buffer_ + ((dwords_.position + index) & dwords_.mask) * sizeof(u32));
  }
  [[nodiscard]] u64 pair(u64 low) const { return join((*this)[low], (*this)[low + 1]); }
  [[nodiscard]] gpu_address address(u64 low) const { return {vmid(), pair(low)}; }

 private:
  memory_hub& hub_;
  gpu_address buffer_;
  span dwords_;
};

/// The comparisons of both engines' polling packets.
[[nodiscard]] inline bool poll_is_over(u32 function, u32 value, u32 reference) {
  switch (function) {
    case 0:
      return true;
    case 1:
      return value < reference;
    case 2:
      return value <= reference;
    case 3:
      return value == reference;
    case 4:
      return value != reference;
    case 5:
      return value >= reference;
    case 6:
      return value > reference;
    default:
      throw bad_packet{"no such comparison"};
  }
}

}  // namespace amdgpu_model
