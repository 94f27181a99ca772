// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "commands/command_queue.hpp"

namespace mlx5_model {

inline constexpr u32 kDeviceBar = 0;

// BAR 0: the initialization segment, then one page of doorbells for each UAR.
class DeviceBar {
 public:
  DeviceBar(Hca& hca, EthernetPort* ethernet) : hca_(hca), commands_(hca, ethernet) {}

  void read(u64 offset, Bytes to);
  void write(u64 offset, ConstBytes from);

 private:
  [[nodiscard]] u32 read_word(u64 offset);
  void write_word(u64 offset, u32 value);
  void ring(u32 uar, u64 offset, ConstBytes doorbell);

  Hca& hca_;
  CommandQueue commands_;
  u64 command_queue_address_ = 0;
  u32 health_counter_ = 0;
};

}  // namespace mlx5_model
