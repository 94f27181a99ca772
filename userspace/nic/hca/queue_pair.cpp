// SPDX-License-Identifier: GPL-2.0
#include "hca/queue_pair.hpp"

#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

enum class ReceiveType : u8 { own = 0, shared = 1, none = 3 };

constexpr unsigned kLogSegmentSize = 4;
constexpr u64 kSendRecordOffset = 4;
// Reserved in the kernel's header, since only DEVX uses it.
constexpr Field kQpRecordUmem = {0x720, 32};

}  // namespace

QueuePair::QueuePair(u32 number, Hca& hca, ConstBytes command)
    : number_(number),
      hca_(hca),
      context_(part(command, IFC(create_qp_in, qpc))),
      send_cq_(hca.cqs.hold(get(command, IFC(create_qp_in, qpc.cqn_snd)))),
      receive_cq_(hca.cqs.hold(get(command, IFC(create_qp_in, qpc.cqn_rcv)))) {
  create_queues(command);
  restart();
}

// The receive queue comes first in the buffer, and first in the doorbell record.
void QueuePair::create_queues(ConstBytes command) {
  const ConstBytes context = part(command, IFC(create_qp_in, qpc));
  const auto receive_type = get<ReceiveType>(context, IFC(qpc, rq_type));
  require(receive_type <= ReceiveType::shared || receive_type == ReceiveType::none,
          "unsupported kind of receive queue");
  const ReceiveQueue::Shape shape{get(context, IFC(qpc, log_rq_size)),
                                  get(context, IFC(qpc, log_rq_stride)) + kLogSegmentSize};
  const u64 receive_bytes = receive_type == ReceiveType::own ? shape.bytes() : 0;
  const unsigned log_send_size = get(context, IFC(qpc, log_sq_size));
  const u64 send_bytes =
      get<bool>(context, IFC(qpc, no_sq)) ? 0 : SendWqe::kBlockSize << log_send_size;
  const auto [buffer, record] = locate_queue(
      hca_, {.owner = owner_of(command),
             .layout = {receive_bytes + send_bytes, get(context, IFC(qpc, log_page_size)),
                        get(context, IFC(qpc, page_offset))},
             .page_list = tail(command, IFC(create_qp_in, pas)),
             .record = get<u64>(context, IFC(qpc, dbr_addr)),
             .buffer_in_umem = get<bool>(command, IFC(create_qp_in, wq_umem_valid)),
             .buffer_umem = get(command, IFC(create_qp_in, wq_umem_id)),
             .buffer_offset = get<u64>(command, IFC(create_qp_in, wq_umem_offset)),
             .record_in_umem = get<bool>(context, IFC(qpc, dbr_umem_valid)),
             .record_umem = get(context, kQpRecordUmem)});

  if (receive_bytes != 0) receive_queue_.emplace(hca_.fabric, shape, buffer, record);
  if (send_bytes != 0) {
    send_queue_.emplace(hca_.fabric, buffer, receive_bytes, log_send_size,
                        record + kSendRecordOffset);
  }
  if (receive_type == ReceiveType::shared) {
    shared_queue_ = hca_.srqs.hold(get(context, IFC(qpc, srqn_rmpn_xrqn)));
  }
}

void QueuePair::restart() {
  if (send_queue_) send_queue_->rewind();
  if (receive_queue_) receive_queue_->rewind();
  requester_.emplace(hca_, *this);
  responder_.emplace(hca_, *this);
}

void QueuePair::modify(std::optional<QpState> from, QpState to, ConstBytes context, u32 optional) {
  require(!from || from == state_, "the QP is in another state", CommandStatus::bad_qp_state);
  if (to == QpState::error) {
    fail();
    run();
    return;
  }
  if (to == QpState::reset) {
    restart();
  } else {
    context_.modify(state_, to, context, optional);
  }
  state_ = to;
  hca_.scheduler.wake(number_);
}

void QueuePair::run() {
  requester_->run();
  responder_->run();
}

void QueuePair::fail() {
  state_ = QpState::error;
  hca_.scheduler.wake(number_);
}

void QueuePair::fail_sends() {
  if (context_.service() == Service::reliable) {
    fail();
  } else if (state_ != QpState::error) {
    state_ = QpState::send_error;
  }
}

void QueuePair::post_event(EventType type) const { hca_.post_event(Event(type, number_)); }

Completion QueuePair::new_completion(Completion::Kind kind, u16 wqe_index) const {
  Completion completion;
  completion.kind = kind;
  completion.wqe_index = wqe_index;
  completion.qpn = number_;
  completion.user_index = context_.user_index();
  return completion;
}

}  // namespace mlx5_model
