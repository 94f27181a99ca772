// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "device/bytes.hpp"
#include "device/clock.hpp"
#include "device/fabric.hpp"

namespace amdgpu_model {

using namespace pci_model;

/// Bits `high` to `low`, both included.
constexpr u32 field(u32 word, unsigned high, unsigned low) {
  return word >> low & low_bits(high - low + 1);
}

constexpr bool has_bit(u64 word, unsigned bit) { return (word >> bit & 1) != 0; }

constexpr u64 join(u32 low, u32 high) { return u64{high} << 32 | low; }

}  // namespace amdgpu_model
