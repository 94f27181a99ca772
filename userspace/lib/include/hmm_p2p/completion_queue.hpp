// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/device.hpp>

#include <chrono>
#include <span>

namespace hmm_p2p {

class completion_queue {
 public:
  static constexpr std::chrono::milliseconds default_timeout{60'000};

  explicit completion_queue(const device& nic, int entries = 256);

  [[nodiscard]] ibv_cq* get() const noexcept { return cq_.get(); }

  /// The part of `room` that was filled, without waiting. The caller checks each status.
  [[nodiscard]] std::span<ibv_wc> poll(std::span<ibv_wc> room);
  /// As poll(), but sleeps until there is a completion. Empty after `timeout`.
  [[nodiscard]] std::span<ibv_wc> wait(std::span<ibv_wc> room,
                                       std::chrono::milliseconds timeout = default_timeout);
  /// The next completion. Throws ETIMEDOUT without one, and EIO if it reports a failure.
  ibv_wc next(std::chrono::milliseconds timeout = default_timeout);

 private:
  handle<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  handle<ibv_cq, ibv_destroy_cq> cq_;
};

/// Throws EIO, with the status and the vendor's code, unless `completion` succeeded.
void check(const ibv_wc& completion);

}  // namespace hmm_p2p
