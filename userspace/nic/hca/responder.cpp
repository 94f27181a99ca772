// SPDX-License-Identifier: GPL-2.0
#include "hca/responder.hpp"

#include "device/log.hpp"
#include "hca/hca.hpp"
#include "hca/queue_pair.hpp"

namespace mlx5_model {
namespace {

using Status = Translation::Status;

constexpr std::size_t kMaxPayloadInCqe = 64;

Segment remote_segment(const Request& request) {
  return {request.remote_address, request.remote_key, request.message_size};
}

Completion::Kind completion_kind(const Request& request) {
  if (request.operation == Operation::write) return Completion::Kind::write_with_immediate;
  if (request.extra == Request::Extra::immediate) return Completion::Kind::send_with_immediate;
  if (request.extra == Request::Extra::invalidate) return Completion::Kind::send_with_invalidate;
  return Completion::Kind::send;
}

}  // namespace

Responder::Responder(Hca& hca, QueuePair& qp) : hca_(hca), qp_(qp), fault_(hca, qp.number()) {}

bool Responder::is_meant_for_us(const Request& request) const {
  const QpContext& context = qp_.context();
  if (qp_.state() < QpState::ready_to_receive || qp_.state() == QpState::error ||
      request.service != context.service()) {
    return false;
  }
  if (request.service != Service::datagram) return request.source == context.remote();
  return request.qkey == context.qkey() && request.operation == Operation::send &&
         request.size == request.message_size;
}

Response Responder::handle(const Request& request, const Extents& payload, Extents& returned) {
  if (!is_meant_for_us(request)) return {Verdict::unreachable};
  if (request.service == Service::datagram) return receive_datagram(request, payload);

  if (qp_.state() == QpState::ready_to_receive && !std::exchange(announced_first_request_, true)) {
    qp_.post_event(EventType::communication_established);
  }
  if (!qp_.context().allows(request.operation)) return refuse(request, Verdict::invalid_request);
  if (returns_data(request.operation)) {
    return is_atomic(request.operation) ? atomic(request, returned) : read(request, returned);
  }

  if (request.offset != 0 && request.offset != next_offset_) {
    return refuse(request, Verdict::invalid_request);
  }
  const Response response =
      request.operation == Operation::send ? receive(request, payload) : write(request, payload);
  next_offset_ = request.offset + response.size;
  return response;
}

bool Responder::peek_receive() {
  if (holds_wqe_) return true;
  if (const SharedReceiveQueue* shared = qp_.shared_queue()) return shared->queue().peek(wqe_);
  return qp_.receive_queue() != nullptr && qp_.receive_queue()->peek(wqe_);
}

void Responder::take_receive() {
  if (std::exchange(holds_wqe_, true)) return;
  if (SharedReceiveQueue* shared = qp_.shared_queue()) {
    shared->pop(wqe_);
  } else {
    qp_.receive_queue()->pop(wqe_);
  }
}

Translation Responder::translate_receive(u32 offset, u32 size) {
  Accessor accessor = qp_.accessor();
  if (const SharedReceiveQueue* shared = qp_.shared_queue()) accessor.pd = shared->pd();
  return hca_.keys.translate(wqe_.segments, offset, size, accessor, Access::local_write, local_,
                             Bounds::bytes_moved);
}

Translation Responder::translate_remote(const Request& request, Access access,
                                        Extents& extents) const {
  const Segment segment = remote_segment(request);
  return hca_.keys.translate({&segment, 1}, request.offset, request.size, qp_.accessor(), access,
                             extents);
}

void Responder::drop_partial_packet(const Request& request, const Translation& translation,
                                    Extents& extents) const {
  const u64 partial = std::min((request.offset + extents.size()) % kPortMtu, extents.size());
  if (translation.status == Status::absent && partial != 0 &&
      hca_.hostility.chooses(Counter::dropped_packets, 1)) {
    extents.truncate(extents.size() - partial);
  }
}

Response Responder::receive(const Request& request, const Extents& payload) {
  if (!peek_receive()) return {Verdict::no_receive};
  take_receive();
  if (request.message_size > wqe_.size) {
    return fail_receive(Syndrome::local_length, Verdict::invalid_request);
  }

  const u32 room =
      std::min(qp_.context().responder_scatter_size(), qp_.receive_cq().payload_room());
  if (request.size == request.message_size && request.size <= room) {
    std::array<u8, kMaxPayloadInCqe> storage{};
    const Bytes for_cqe = Bytes(storage).first(request.size);
    local_.assign(Target::ram, for_cqe);
    hca_.fabric.copy(local_, payload);
    return finish_receive(request, for_cqe);
  }

  const Translation translation = translate_receive(request.offset, request.size);
  drop_partial_packet(request, translation, local_);
  const auto taken = static_cast<u32>(hca_.fabric.copy(local_, payload));
  if (taken > 0) fault_.note_progress();
  if (translation.status != Status::done) return stop_receive(request, translation, taken);
  return request.is_last() ? finish_receive(request) : Response{Verdict::accepted, taken};
}

// The receive stays in its queue until the datagram is sure to land.
Response Responder::receive_datagram(const Request& request, const Extents& payload) {
  if (!peek_receive()) return {Verdict::no_receive};
  if (kGrhSize + request.size > wqe_.size) {
    return fail_receive(Syndrome::local_length, Verdict::invalid_request);
  }
  if (request.has_grh != 0) {
    const Translation header = translate_receive(0, kGrhSize);
    if (header.status != Status::done) return stop_receive(request, header, 0);
    hca_.fabric.write(local_, request.grh);
  }
  const Translation translation = translate_receive(kGrhSize, request.size);
  if (translation.status != Status::done) return stop_receive(request, translation, 0);
  hca_.fabric.copy(local_, payload);
  fault_.note_progress();
  return finish_receive(request);
}

Response Responder::write(const Request& request, const Extents& payload) {
  const bool completes = request.extra == Request::Extra::immediate && request.is_last();
  if (completes && !peek_receive()) return {Verdict::no_receive};

  const Translation translation = translate_remote(request, Access::remote_write, local_);
  drop_partial_packet(request, translation, local_);
  const auto taken = static_cast<u32>(hca_.fabric.copy(local_, payload));
  if (taken > 0) fault_.note_progress();
  if (translation.status != Status::done) return stop_remote(request, translation, taken);
  return completes ? finish_receive(request) : Response{Verdict::accepted, taken};
}

Response Responder::read(const Request& request, Extents& returned) {
  const Translation translation = translate_remote(request, Access::remote_read, returned);
  drop_partial_packet(request, translation, returned);
  const auto size = static_cast<u32>(returned.size());
  if (size > 0) fault_.note_progress();
  if (translation.status == Status::done) return {Verdict::accepted, size};
  const Response response = stop_remote(request, translation, size);
  if (response.size == 0) returned.clear();
  return response;
}

Response Responder::atomic(const Request& request, Extents& returned) {
  if (request.remote_address % kAtomicSize != 0 || request.message_size != kAtomicSize ||
      request.size != kAtomicSize) {
    return refuse(request, Verdict::invalid_request);
  }
  const Translation translation = translate_remote(request, Access::remote_atomic, local_);
  if (translation.status != Status::done) return stop_remote(request, translation, 0);
  fault_.note_progress();

  const auto kind = request.operation == Operation::fetch_add ? AtomicOperation::Kind::fetch_add
                                                              : AtomicOperation::Kind::compare_swap;
  const bool split = hca_.hostility.chooses(Counter::split_atomics, 1);
  const auto old = hca_.fabric.execute({kind, request.swap_or_add, request.compare, split}, local_);
  if (!old) return refuse(request, Verdict::operation_error);
  atomic_result_ = *old;
  returned.assign(Target::device, writable_bytes_of(atomic_result_));
  return {Verdict::accepted, kAtomicSize};
}

Response Responder::stop_receive(const Request& request, const Translation& translation,
                                 u32 taken) {
  const SharedReceiveQueue* shared = qp_.shared_queue();
  const PageFault fault{
      .type = shared != nullptr ? PageFault::Type::shared_receive : PageFault::Type::receive,
      .page = translation.absent,
      .bytes_committed = request.offset + taken,
      .packet_size = request.size - taken,
      .queue = shared != nullptr ? shared->number() : qp_.number(),
      .wqe_index = wqe_.index,
  };
  if (translation.failed() || !fault_.raise(fault)) {
    return fail_receive(Syndrome::local_protection, Verdict::operation_error);
  }
  if (request.service == Service::reliable) waiting_requester_ = request.source;
  return {Verdict::page_fault, taken};
}

Response Responder::stop_remote(const Request& request, const Translation& translation, u32 taken) {
  if (translation.status == Status::unreadable) return refuse(request, Verdict::operation_error);
  const PageFault fault{
      .type = request.operation == Operation::read ? PageFault::Type::remote_read
                                                   : PageFault::Type::remote_write,
      .page = translation.absent,
      .bytes_committed = request.offset + taken,
      .packet_size = request.size - taken,
      .remote = remote_segment(request),
  };
  if (translation.failed() || !fault_.raise(fault)) return refuse(request, Verdict::access_error);
  if (request.service == Service::reliable) waiting_requester_ = request.source;
  return {Verdict::page_fault, taken};
}

Response Responder::finish_receive(const Request& request, ConstBytes payload_for_cqe) {
  if (request.extra == Request::Extra::invalidate) {
    MemoryKey* key = hca_.keys.find_key(request.immediate);
    if (key == nullptr || !key->allows_remote_invalidation() || key->pd() != qp_.context().pd() ||
        !key->is_usable_by(qp_.number())) {
      return fail_receive(Syndrome::memory_window_bind, Verdict::access_error);
    }
    key->invalidate();
  }

  take_receive();
  holds_wqe_ = false;
  Completion completion = qp_.new_completion(completion_kind(request), wqe_.index);
  completion.byte_count =
      request.message_size + (request.service == Service::datagram ? kGrhSize : 0);
  if (request.extra != Request::Extra::none) completion.immediate = request.immediate;
  if (qp_.context().is_general_services()) completion.immediate = kDefaultPkey;
  completion.source_qpn = request.source.qpn;
  completion.source_lid = static_cast<u16>(request.source.lid);
  completion.service_level = request.service_level;
  completion.has_grh = request.has_grh != 0;
  completion.solicited = request.solicited != 0;
  completion.payload = payload_for_cqe;
  qp_.receive_cq().post(completion);
  return {Verdict::accepted, request.size};
}

Response Responder::fail_receive(Syndrome syndrome, Verdict verdict) {
  trace("QP %#x: a receive failed with syndrome %#x", qp_.number(),
        static_cast<unsigned>(syndrome));
  complete_in_error(syndrome);
  qp_.fail();
  return {verdict};
}

// An unreliable connection drops what it cannot serve, and carries on.
Response Responder::refuse(const Request& request, Verdict verdict) {
  if (request.service != Service::reliable) return {verdict};
  trace("QP %#x refused a request with key %#x", qp_.number(), request.remote_key);
  qp_.post_event(verdict == Verdict::access_error      ? EventType::qp_access_error
                 : verdict == Verdict::invalid_request ? EventType::qp_invalid_request
                                                       : EventType::qp_fatal);
  qp_.fail();
  return {verdict};
}

void Responder::complete_in_error(Syndrome syndrome) {
  take_receive();
  holds_wqe_ = false;
  Completion completion = qp_.new_completion(Completion::Kind::receive_error, wqe_.index);
  completion.syndrome = syndrome;
  qp_.receive_cq().post(completion);
}

void Responder::run() {
  if (waiting_requester_ && !fault_.is_open()) {
    hca_.port.announce_ready(*std::exchange(waiting_requester_, std::nullopt));
  }
  if (qp_.state() == QpState::error) flush();
}

void Responder::flush() {
  if (holds_wqe_) complete_in_error(Syndrome::flushed);
  if (const ReceiveQueue* queue = qp_.receive_queue()) {
    for (u16 left = queue->posted(); left > 0 && peek_receive(); --left) {
      complete_in_error(Syndrome::flushed);
    }
    hca_.scheduler.wake_at(qp_.number(), hca_.now() + kFlushInterval);
  }
  if (qp_.shared_queue() != nullptr && !std::exchange(announced_last_wqe_, true)) {
    qp_.post_event(EventType::last_wqe_reached);
  }
}

}  // namespace mlx5_model
