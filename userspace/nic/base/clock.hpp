// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <chrono>
#include <cstdint>

namespace mlx5_model {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

inline constexpr Time kNever = Time::max();

// The free-running counter behind completion timestamps.
inline constexpr unsigned kDeviceClockKhz = 1'000'000;

inline std::uint64_t device_clock() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace mlx5_model
