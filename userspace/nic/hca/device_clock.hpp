// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/bits.hpp"
#include "device/clock.hpp"

namespace mlx5_model {

// The free-running counter behind completion timestamps.
inline constexpr unsigned kDeviceClockKhz = 1'000'000;

inline u64 device_clock() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace mlx5_model
