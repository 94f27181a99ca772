// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "engines/interrupt_ring.hpp"

namespace amdgpu_model {

/// What every engine is wired to.
struct chip {
  chip(const vram& memory, Fabric& fabric, Interrupts& vectors)
      : hub(registers, memory, fabric, counts), interrupts(registers, fabric, vectors, counts) {}

  counters counts;
  register_file registers;
  memory_hub hub;
  interrupt_ring interrupts;
  Time now;
};

}  // namespace amdgpu_model
