// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

namespace hmm_p2p::test {

/// Repeats `step` on a thread of its own, until it is stopped or `step` throws.
class worker {
 public:
  explicit worker(std::function<void()> step)
      : thread_([this, step = std::move(step)](const std::stop_token& stop) {
          try {
            for (; !stop.stop_requested(); ++steps_) step();
          } catch (...) {
            failure_ = std::current_exception();
            failed_ = true;
          }
        }) {}

  [[nodiscard]] std::size_t steps() const noexcept { return steps_; }
  [[nodiscard]] bool failed() const noexcept { return failed_; }

  /// Rethrows what `step` threw.
  void stop() {
    thread_ = {};
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::atomic<std::size_t> steps_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace hmm_p2p::test
