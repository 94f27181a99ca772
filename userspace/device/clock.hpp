// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <chrono>

namespace pci_model {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

inline constexpr Time kNever = Time::max();

}  // namespace pci_model
