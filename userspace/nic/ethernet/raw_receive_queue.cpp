// SPDX-License-Identifier: GPL-2.0
#include "ethernet/raw_receive_queue.hpp"

#include "hca/hca.hpp"
#include "hca/ifc.hpp"
#include "hca/shared_receive_queue.hpp"

namespace mlx5_model {

RawReceiveQueue::RawReceiveQueue(u32 number, Hca& hca, u32 owner, ConstBytes context)
    : hca_(hca),
      cq_(hca.cqs.hold(get(context, IFC(rqc, cqn)))),
      queue_(make_receive_queue(hca, owner, tail(context, IFC(rqc, wq)), false)),
      accessor_{get(context, IFC(rqc, wq.pd)), number},
      user_index_(get(context, IFC(rqc, user_index))),
      counter_set_(get(context, IFC(rqc, counter_set_id))) {
  require(get(context, IFC(rqc, mem_rq_type)) == MLX5_RQC_MEM_RQ_TYPE_MEMORY_RQ_INLINE &&
              !get<bool>(context, IFC(rqc, hairpin)) && !get<bool>(context, IFC(rqc, scatter_fcs)),
          "unsupported kind of receive queue");
}

void RawReceiveQueue::modify(ConstBytes command) {
  const auto next = get<State>(command, IFC(modify_rq_in, ctx.state));
  require(next == State::reset || next == State::ready || next == State::error, "no such state");
  // The driver does not learn of a failure here, and may take the queue for ready.
  require(get<State>(command, IFC(modify_rq_in, rq_state)) == state_ ||
              (has_failed() && next != State::ready),
          "the queue is in another state", CommandStatus::bad_resource_state);
  if ((get<u64>(command, IFC(modify_rq_in, modify_bitmask)) &
       MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID) != 0) {
    counter_set_ = get(command, IFC(modify_rq_in, ctx.counter_set_id));
  }
  state_ = next;
  if (state_ == State::reset) queue_.rewind();
}

void RawReceiveQueue::query(Bytes context) const {
  put(context, IFC(rqc, state), state_);
  put(context, IFC(rqc, user_index), user_index_);
  put(context, IFC(rqc, counter_set_id), counter_set_);
}

// No capability offers page faults for raw packets, so an absent page is an error.
RawReceiveQueue::Outcome RawReceiveQueue::receive(Bytes packet, u32 flow_tag) {
  if (state_ != State::ready) return Outcome::refused;
  if (!queue_.peek(wqe_)) return Outcome::no_receive;

  Syndrome syndrome = Syndrome::none;
  if (packet.size() > wqe_.size) {
    syndrome = Syndrome::local_length;
  } else if (hca_.keys
                 .translate(wqe_.segments, 0, packet.size(), accessor_, Access::local_write,
                            target_, Bounds::bytes_moved)
                 .status != Translation::Status::done) {
    syndrome = Syndrome::local_protection;
  } else {
    source_.assign(Target::device, packet);
    hca_.fabric.copy(target_, source_);
  }
  complete(syndrome, static_cast<u32>(packet.size()), flow_tag);
  if (syndrome == Syndrome::none) return Outcome::delivered;
  state_ = State::error;
  return Outcome::refused;
}

void RawReceiveQueue::flush() {
  for (u16 left = queue_.posted(); left > 0 && queue_.peek(wqe_); --left) {
    complete(Syndrome::flushed, 0, 0);
  }
}

void RawReceiveQueue::complete(Syndrome syndrome, u32 size, u32 flow_tag) {
  queue_.pop(wqe_);
  const bool failed = syndrome != Syndrome::none;
  Completion completion;
  completion.kind = failed ? Completion::Kind::receive_error : Completion::Kind::send;
  completion.syndrome = syndrome;
  completion.wqe_index = wqe_.index;
  completion.qpn = failed ? accessor_.qpn : flow_tag;
  completion.user_index = user_index_;
  completion.byte_count = size;
  cq_->post(completion);
}

}  // namespace mlx5_model
