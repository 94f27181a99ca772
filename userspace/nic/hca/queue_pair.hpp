// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>
#include <optional>

#include "hca/completion_queue.hpp"
#include "hca/event_queue.hpp"
#include "hca/qp_context.hpp"
#include "hca/requester.hpp"
#include "hca/responder.hpp"
#include "hca/send_queue.hpp"
#include "hca/shared_receive_queue.hpp"

namespace mlx5_model {

// The state machine and the queues. Its requester and its responder do the work, and start afresh
// at each reset.
class QueuePair {
 public:
  QueuePair(u32 number, Hca& hca, ConstBytes create_command);

  // Without `from`, any state will do.
  void modify(std::optional<QpState> from, QpState to, ConstBytes context, u32 optional);
  void query(Bytes context) const { context_.query(context, state_); }

  void run();
  // Outstanding work is flushed at the next run().
  void fail();
  void fail_sends();
  void post_event(EventType type) const;

  [[nodiscard]] u32 number() const { return number_; }
  [[nodiscard]] QpState state() const { return state_; }
  [[nodiscard]] const QpContext& context() const { return context_; }
  [[nodiscard]] Accessor accessor() const { return {context_.pd(), number_}; }
  [[nodiscard]] Completion new_completion(Completion::Kind kind, u16 wqe_index) const;

  [[nodiscard]] Requester& requester() { return *requester_; }
  [[nodiscard]] Responder& responder() { return *responder_; }
  [[nodiscard]] CompletionQueue& send_cq() { return *send_cq_; }
  [[nodiscard]] CompletionQueue& receive_cq() { return *receive_cq_; }
  // Each is null if the QP has none.
  [[nodiscard]] SendQueue* send_queue() { return send_queue_ ? &*send_queue_ : nullptr; }
  [[nodiscard]] ReceiveQueue* receive_queue() {
    return receive_queue_ ? &*receive_queue_ : nullptr;
  }
  [[nodiscard]] SharedReceiveQueue* shared_queue() { return shared_queue_.get(); }

 private:
  void create_queues(ConstBytes command);
  void restart();

  u32 number_;
  Hca& hca_;
  QpContext context_;
  QpState state_ = QpState::reset;
  std::shared_ptr<CompletionQueue> send_cq_;
  std::shared_ptr<CompletionQueue> receive_cq_;
  std::shared_ptr<SharedReceiveQueue> shared_queue_;
  std::optional<SendQueue> send_queue_;
  std::optional<ReceiveQueue> receive_queue_;
  std::optional<Requester> requester_;
  std::optional<Responder> responder_;
};

}  // namespace mlx5_model
