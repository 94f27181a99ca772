// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/eventfd.h>

#include <array>

#include "base/bits.hpp"
#include "base/unique_fd.hpp"

namespace mlx5_model {

// MSI-X vectors. QEMU keeps the table and the masks, and gives the model an eventfd for each.
class Interrupts {
 public:
  static constexpr u32 kVectors = 64;

  void connect(u32 vector, UniqueFd event) { events_.at(vector) = std::move(event); }
  void disconnect_all() { events_ = {}; }

  void raise(u32 vector) const {
    if (vector < kVectors && events_[vector]) ::eventfd_write(events_[vector].get(), 1);
  }

 private:
  std::array<UniqueFd, kVectors> events_;
};

}  // namespace mlx5_model
