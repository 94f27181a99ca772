// SPDX-License-Identifier: GPL-2.0
#include "hca/scheduler.hpp"

namespace mlx5_model {

void Scheduler::wake_at(u32 qpn, Time time) {
  const auto [timer, is_new] = timer_of_.try_emplace(qpn, time);
  if (!is_new) {
    if (timer->second <= time) return;
    timers_.erase({timer->second, qpn});
    timer->second = time;
  }
  timers_.emplace(time, qpn);
}

Time Scheduler::next_time() const {
  if (!ready_.empty()) return Time{};
  return timers_.empty() ? kNever : timers_.begin()->first;
}

std::span<const u32> Scheduler::take_due(Time now) {
  due_.clear();
  due_.swap(ready_);
  while (!timers_.empty() && timers_.begin()->first <= now) {
    due_.push_back(timers_.begin()->second);
    timer_of_.erase(due_.back());
    timers_.erase(timers_.begin());
  }
  std::sort(due_.begin(), due_.end());
  due_.erase(std::unique(due_.begin(), due_.end()), due_.end());
  return due_;
}

}  // namespace mlx5_model
