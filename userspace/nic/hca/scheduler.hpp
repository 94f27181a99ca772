// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "base/bits.hpp"
#include "device/clock.hpp"

namespace mlx5_model {

// Which queue pairs want to run, and when. A QP that runs with nothing to do comes to no harm.
class Scheduler {
 public:
  void wake(u32 qpn) { ready_.push_back(qpn); }
  // Keeps the earlier of two times.
  void wake_at(u32 qpn, Time time);

  // kNever when idle.
  [[nodiscard]] Time next_time() const;
  // Each QP that is due, once. Valid until the next call.
  [[nodiscard]] std::span<const u32> take_due(Time now);

 private:
  std::vector<u32> ready_;
  std::vector<u32> due_;
  std::set<std::pair<Time, u32>> timers_;
  std::unordered_map<u32, Time> timer_of_;
};

}  // namespace mlx5_model
