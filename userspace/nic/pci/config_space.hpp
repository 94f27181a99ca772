// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>

#include "base/bits.hpp"

namespace mlx5_model {

inline constexpr unsigned kDeviceBar = 0;
inline constexpr u64 kDeviceBarSize = 32 << 20;

// A ConnectX-5 function: a PCIe endpoint with MSI-X, the device's BAR and the model's.
class ConfigSpace {
 public:
  static constexpr std::size_t kSize = 4096;

  explicit ConfigSpace(bool ethernet);

  void read(u64 offset, Bytes to) const;
  void write(u64 offset, ConstBytes from);

 private:
  void define(std::size_t offset, std::size_t size, u64 value, u64 writable_bits = 0);

  std::array<u8, kSize> values_{};
  std::array<u8, kSize> writable_{};
};

}  // namespace mlx5_model
