// SPDX-License-Identifier: GPL-2.0
// The interrupt handler (IH): a ring in RAM, in which the GPU tells the driver what has happened.
// Only ring 0 is used.
#pragma once

#include <array>
#include <optional>

#include "device/interrupts.hpp"
#include "memory/memory_hub.hpp"

namespace amdgpu_model {

struct interrupt_entry {
  u8 client;
  u8 source;
  u8 ring;
  u32 vmid;
  std::array<u32, 4> data;
};

class interrupt_ring {
 public:
  interrupt_ring(register_file& registers, Fabric& fabric, Interrupts& vectors, counters& counts)
      : registers_(registers), fabric_(fabric), vectors_(vectors), counts_(counts) {}

  void set_time(Time now) { now_ = now; }

  void post(const interrupt_entry& entry);
  /// The driver sends the tag of a retry fault back when it has dealt with the fault, or dropped
  /// it.
  void post(const page_fault& fault, u32 tag);

  /// Returns the tag, if the doorbell is the one for those.
  [[nodiscard]] std::optional<u32> ring_doorbell(u64 offset, u32 value);

 private:
  [[nodiscard]] u64 next_timestamp();

  register_file& registers_;
  Fabric& fabric_;
  Interrupts& vectors_;
  counters& counts_;
  Time now_;
  u64 timestamp_ = 0;
};

}  // namespace amdgpu_model
