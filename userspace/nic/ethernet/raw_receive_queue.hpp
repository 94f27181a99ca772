// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>

#include "hca/completion_queue.hpp"
#include "hca/receive_queue.hpp"

namespace mlx5_model {

// The receiving half of a raw packet QP: what the firmware calls an RQ.
class RawReceiveQueue {
 public:
  enum class Outcome { delivered, no_receive, refused };

  RawReceiveQueue(u32 number, Hca& hca, u32 owner, ConstBytes context);

  void modify(ConstBytes modify_command);
  void query(Bytes context) const;

  [[nodiscard]] u32 counter_set() const { return counter_set_; }
  [[nodiscard]] bool has_failed() const { return state_ == State::error; }
  [[nodiscard]] Outcome receive(Bytes packet, u32 flow_tag);
  void flush();

 private:
  enum class State : u8 { reset = 0, ready = 1, error = 3 };

  void complete(Syndrome syndrome, u32 size, u32 flow_tag);

  Hca& hca_;
  std::shared_ptr<CompletionQueue> cq_;
  ReceiveQueue queue_;
  Accessor accessor_;
  u32 user_index_;
  u32 counter_set_;
  State state_ = State::reset;
  ReceiveWqe wqe_;
  Extents source_;
  Extents target_;
};

}  // namespace mlx5_model
