// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/bits.hpp"

namespace mlx5_model {

class EthernetPort;
class Hca;

// Carries commands between the driver's queue, with its chains of mailboxes, and the firmware.
class CommandQueue {
 public:
  static constexpr unsigned kLogSize = 5;
  static constexpr unsigned kLogStride = 6;

  CommandQueue(Hca& hca, EthernetPort* ethernet) : hca_(hca), ethernet_(ethernet) {}

  // `entries` has a bit for each entry to execute.
  void ring(u64 queue_address, u32 entries);

 private:
  enum class Delivery : u8;

  void execute_entry(u64 address);
  [[nodiscard]] Delivery deliver(Bytes entry);
  [[nodiscard]] bool read_mailboxes(u64 address, Bytes to);
  [[nodiscard]] bool write_mailboxes(u64 address, ConstBytes from);

  Hca& hca_;
  EthernetPort* ethernet_;
};

}  // namespace mlx5_model
