// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <semaphore>
#include <thread>

namespace hmm_p2p::test {

/// Makes one call that may block, on a thread of its own. Destruction waits for it to return.
class background_call {
 public:
  explicit background_call(std::function<void()> call);
  ~background_call() { may_exit_.release(); }

  [[nodiscard]] bool has_returned() const noexcept { return returned_; }
  /// Whether the call sleeps inside an ioctl, and does not wake during a short wait.
  [[nodiscard]] bool is_stuck_in_an_ioctl() const;

 private:
  std::atomic<pid_t> id_ = 0;
  std::atomic<bool> returned_ = false;
  std::binary_semaphore may_exit_{0};  ///< keeps the thread's files in /proc
  std::jthread thread_;
};

}  // namespace hmm_p2p::test
