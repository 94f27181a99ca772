// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <deque>
#include <vector>

#include "device/bytes.hpp"

namespace pci_model {

// Programs poll a message's last byte to learn that the rest has arrived.
void copy_in_order(u8* to, ConstBytes from);

// Posted writes that have left the device and have yet to reach a peer. They land in order.
class WriteQueue {
 public:
  static constexpr u64 kCapacity = 4 << 20;

  [[nodiscard]] bool empty() const { return writes_.empty(); }
  // `to` must stay mapped. The oldest writes land to make room.
  void push(u8* to, ConstBytes bytes);
  void land();

 private:
  struct Write {
    u8* to;
    std::vector<u8> bytes;
  };

  void land_oldest();

  std::deque<Write> writes_;
  u64 size_ = 0;
};

}  // namespace pci_model
