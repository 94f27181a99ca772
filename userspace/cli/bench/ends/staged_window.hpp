// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace hmm_p2p::bench {

/// The receiver's flow control for `staged`. It lets the sender have as many chunks under way as
/// the ring has slots, from at most `depth` messages, and it grants them in batches.
class staged_window {
 public:
  staged_window(std::uint64_t slots, std::uint64_t chunks_per_message, std::uint64_t depth)
      : slots_(slots),
        per_message_(chunks_per_message),
        depth_(depth),
        batch_(std::max<std::uint64_t>(1, std::min(slots, depth * chunks_per_message) / 4)) {}

  /// How many more chunks to ask for now.
  [[nodiscard]] std::uint64_t grant() {
    const std::uint64_t limit =
        std::min({delivered_ + slots_, (messages() + depth_) * per_message_, last_});
    const std::uint64_t more = limit - granted_;
    if (more < batch_ && granted_ - delivered_ >= batch_) return 0;
    granted_ = limit;
    return more;
  }

  /// A chunk is on the GPU. True if it ends a message.
  bool deliver() { return ++delivered_ % per_message_ == 0; }
  /// Starts no further message.
  void close() { last_ = (granted_ + per_message_ - 1) / per_message_ * per_message_; }

  [[nodiscard]] bool drained() const { return delivered_ == last_; }
  [[nodiscard]] std::uint64_t messages() const { return delivered_ / per_message_; }

 private:
  std::uint64_t slots_;
  std::uint64_t per_message_;
  std::uint64_t depth_;
  std::uint64_t batch_;
  std::uint64_t granted_ = 0;
  std::uint64_t delivered_ = 0;
  std::uint64_t last_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace hmm_p2p::bench
