// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>

#include "base/bits.hpp"
#include "device/fabric.hpp"
#include "registers/model_registers.hpp"

namespace mlx5_model {

// The fabric's counters and the NIC's own, under the numbers that the guest knows.
class Counters {
 public:
  explicit Counters(DmaCounters& dma) : dma_(dma) {}

  u64& operator[](Counter counter) {
    u64* of_fabric = find_in_fabric(counter);
    return of_fabric != nullptr ? *of_fabric : own_[static_cast<unsigned>(counter)];
  }
  u64 operator[](Counter counter) const {
    const u64* of_fabric = find_in_fabric(counter);
    return of_fabric != nullptr ? *of_fabric : own_[static_cast<unsigned>(counter)];
  }

 private:
  [[nodiscard]] u64* find_in_fabric(Counter counter) const {
    switch (counter) {
      case Counter::payload_to_peer:
        return &dma_.payload_to_peer;
      case Counter::payload_from_peer:
        return &dma_.payload_from_peer;
      case Counter::payload_to_ram:
        return &dma_.payload_to_ram;
      case Counter::payload_from_ram:
        return &dma_.payload_from_ram;
      case Counter::stray_dma:
        return &dma_.stray;
      case Counter::unrouted_peer_dma:
        return &dma_.unrouted;
      case Counter::injected_faults:
        return &dma_.injected;
      case Counter::queued_peer_writes:
        return &dma_.queued;
      default:
        return nullptr;
    }
  }

  DmaCounters& dma_;
  std::array<u64, kCounterNames.size()> own_{};
};

}  // namespace mlx5_model
