// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/bits.hpp"

namespace amdgpu_model {

/// What the GPU counts itself. The fabric counts stray DMA.
struct counters {
  u64 sdma_packets = 0;
  u64 copied_to_vram = 0;      ///< bytes that SDMA copied there from RAM
  u64 copied_to_ram = 0;       ///< bytes that SDMA copied there from VRAM
  u64 user_bytes_in_vram = 0;  ///< bytes that a process's copies and fills read or wrote there
  u64 user_bytes_in_ram = 0;
  u64 retry_faults = 0;
  u64 fatal_faults = 0;
  u64 bad_packets = 0;
  u64 interrupts = 0;
  u64 lost_interrupts = 0;
  u64 vram_losses = 0;
};

}  // namespace amdgpu_model
