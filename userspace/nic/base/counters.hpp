// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>

#include "base/bits.hpp"
#include "registers/model_registers.hpp"

namespace mlx5_model {

class Counters {
 public:
  u64& operator[](Counter counter) { return values_[static_cast<unsigned>(counter)]; }
  u64 operator[](Counter counter) const { return values_[static_cast<unsigned>(counter)]; }

 private:
  std::array<u64, kCounterNames.size()> values_{};
};

}  // namespace mlx5_model
