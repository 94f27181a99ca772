// SPDX-License-Identifier: GPL-2.0
#include "hca/requester.hpp"

#include "device/log.hpp"
#include "hca/hca.hpp"
#include "hca/queue_pair.hpp"
#include "hca/umr.hpp"

namespace mlx5_model {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kStepsPerTurn = 64;
constexpr u64 kBytesPerTurn = 512 << 10;
constexpr Duration kFirstRetryDelay = 50us;
constexpr Duration kLongestRetryDelay = 20ms;
constexpr Duration kCongestionDelay = 1ms;

constexpr u64 kSlowUmrOdds = 2;

constexpr u32 kUseOwnQkey = 1U << 31;
constexpr Field kGrhPayloadSize = bytes_at(4, 2);
constexpr Field kGrhSource = bytes_at(8, 16);

}  // namespace

Requester::Requester(Hca& hca, QueuePair& qp) : hca_(hca), qp_(qp), fault_(hca, qp.number()) {}

void Requester::run() {
  if (qp_.send_queue() == nullptr) return;
  moved_this_turn_ = 0;
  for (unsigned steps = 0; steps < kStepsPerTurn && moved_this_turn_ < kBytesPerTurn; ++steps) {
    if (!step()) return;
  }
  hca_.scheduler.wake(qp_.number());
}

bool Requester::step() {
  if (qp_.state() == QpState::error || qp_.state() == QpState::send_error) return flush_next();
  if (qp_.state() != QpState::ready_to_send || is_blocked()) return false;
  if (!active_) return start_next();
  if (wqe_.kind == SendWqe::Kind::umr) {
    apply_umr();
  } else if (holds_result_) {
    store_held_result();
  } else {
    send_piece();
  }
  return true;
}

bool Requester::is_blocked() const {
  if (awaited_serial_ || fault_.is_open()) return true;
  if (hca_.now() >= retry_at_) return false;
  hca_.scheduler.wake_at(qp_.number(), retry_at_);
  return true;
}

bool Requester::flush_next() {
  if (!active_ && qp_.send_queue()->fetch(wqe_) == SendQueue::Fetch::empty) return false;
  complete(Syndrome::flushed);
  return true;
}

bool Requester::start_next() {
  const SendQueue::Fetch fetch = qp_.send_queue()->fetch(wqe_);
  if (fetch == SendQueue::Fetch::empty) return false;
  const QpContext& context = qp_.context();
  const Syndrome syndrome = fetch == SendQueue::Fetch::fetched ? wqe_.parse(context.service())
                                                               : Syndrome::local_operation;
  if (syndrome != Syndrome::none || wqe_.kind == SendWqe::Kind::nothing) {
    complete(syndrome);
  } else if (wqe_.kind == SendWqe::Kind::umr) {
    active_ = true;
    if (hca_.hostility.chooses(Counter::slow_umrs, kSlowUmrOdds)) {
      retry_at_ = hca_.now() + hca_.hostility.delay(Counter::slow_umrs);
    }
  } else {
    active_ = true;
    address_request();
    const u32 room = std::min(context.requester_scatter_size(), qp_.send_cq().payload_room());
    scatters_to_cqe_ = returns_data(wqe_.request.operation) && wqe_.is_signaled() &&
                       wqe_.request.message_size <= room;
  }
  return true;
}

void Requester::apply_umr() {
  complete(execute(hca_,
                   {wqe_.request.immediate, wqe_.umr, qp_.accessor(), qp_.context().is_for_umr()}));
}

void Requester::address_request() {
  Request& request = wqe_.request;
  const QpContext& context = qp_.context();
  request.source = {hca_.port.lid(),
                    context.is_general_services() ? kGeneralServicesQpn : qp_.number()};
  if (request.service != Service::datagram) {
    request.destination = context.remote();
    request.service_level = context.service_level();
    return;
  }
  if ((request.qkey & kUseOwnQkey) != 0) request.qkey = context.qkey();
  put(request.grh, kGrhPayloadSize, request.message_size);
  copy_bytes(part(request.grh, kGrhSource), hca_.port.gid());
}

Translation Requester::translate(u32 size) {
  const Access access =
      returns_data(wqe_.request.operation) ? Access::local_write : Access::local_read;
  return hca_.keys.translate(wqe_.segments, committed_, size, qp_.accessor(), access, local_);
}

void Requester::send_piece() {
  Request& request = wqe_.request;
  if (hca_.port.is_congested(request.destination.lid)) {
    retry_at_ = hca_.now() + kCongestionDelay;
    return;
  }

  request.offset = committed_;
  request.size = std::min(request.message_size - committed_, kMaxPieceSize);
  if (!scatters_to_cqe_) {
    const Translation translation = translate(request.size);
    const bool divisible = request.service != Service::datagram && !is_atomic(request.operation);
    if (translation.failed() ||
        (local_.size() < request.size && (local_.size() == 0 || !divisible))) {
      stop_at(translation);
      return;
    }
    request.size = static_cast<u32>(local_.size());
  }
  if (returns_data(request.operation)) local_.clear();

  moved_this_turn_ += request.size;
  awaited_serial_ = request.serial = hca_.new_serial();
  if (!hca_.port.transmit(request, local_)) take_response(request.serial, {}, {});
}

void Requester::take_response(u64 serial, const Response& response, const Extents& payload) {
  if (awaited_serial_ != serial) return;
  awaited_serial_.reset();
  const Request& request = wqe_.request;
  if (request.destination.lid != hca_.port.lid()) hca_.scheduler.wake(qp_.number());
  if (request.service != Service::reliable) {
    commit(request.size, payload);
    return;
  }
  if (response.size > request.size ||
      payload.size() != (returns_data(request.operation) ? response.size : 0)) {
    complete(Syndrome::bad_response);
    return;
  }
  if (!returns_data(request.operation)) count_resent(request.size - response.size);

  const QpContext& context = qp_.context();
  switch (response.verdict) {
    case Verdict::accepted:
      commit(response.size, payload);
      break;
    case Verdict::page_fault:
      if (response.size > 0) commit(response.size, payload);
      if (!active_) break;
      if (hca_.hostility.is_on()) return take_rnr_nak(response.rnr_timer);
      stall(response.verdict, Duration::max(), Syndrome::none);
      break;
    case Verdict::no_receive:
      if (hca_.hostility.is_on()) return take_rnr_nak(response.rnr_timer);
      stall(response.verdict, context.patience_without_receive(), Syndrome::rnr_retries_exceeded);
      break;
    case Verdict::unreachable:
      stall(response.verdict, context.patience_without_answer(), Syndrome::retries_exceeded);
      break;
    case Verdict::invalid_request:
      complete(Syndrome::remote_invalid_request);
      break;
    case Verdict::access_error:
      complete(Syndrome::remote_access);
      break;
    default:
      complete(Syndrome::remote_operation);
  }
}

// In loopback, bytes that are not taken are not read either.
void Requester::count_resent(u64 size) {
  if (wqe_.request.destination.lid != hca_.port.lid()) {
    hca_.counters[Counter::payload_resent] += size;
  }
}

void Requester::commit(u32 size, const Extents& payload) {
  const Request& request = wqe_.request;
  stall_.reset();
  rnr_naks_ = 0;
  if (scatters_to_cqe_ || is_atomic(request.operation)) {
    local_.assign(scatters_to_cqe_ ? Target::ram : Target::device, tail(held_result_, committed_));
    hca_.fabric.copy(local_, payload);
    holds_result_ = !scatters_to_cqe_;
    if (holds_result_) return;
  } else if (request.operation == Operation::read) {
    size = store_result(payload);
    count_resent(payload.size() - size);
  }
  if (size > 0) fault_.note_progress();
  committed_ += size;
  if (committed_ == request.message_size) complete(Syndrome::none);
}

// Pages may have gone while the request was on the link. What does not fit is asked for again.
u32 Requester::store_result(const Extents& result) {
  static_cast<void>(translate(static_cast<u32>(result.size())));
  return static_cast<u32>(hca_.fabric.copy(local_, result));
}

void Requester::store_held_result() {
  const Translation translation = translate(kAtomicSize);
  if (translation.status != Translation::Status::done) {
    stop_at(translation);
    return;
  }
  Extents result;
  result.assign(Target::device, held_result_);
  hca_.fabric.copy(local_, result);
  complete(Syndrome::none);
}

void Requester::stop_at(const Translation& translation) {
  const PageFault fault{
      .type = returns_data(wqe_.request.operation) ? PageFault::Type::read_or_atomic
                                                   : PageFault::Type::send_or_write,
      .page = translation.absent,
      .bytes_committed = committed_,
      .queue = qp_.number(),
      .wqe_index = qp_.send_queue()->last_index(),
  };
  if (translation.failed() || !fault_.raise(fault)) complete(Syndrome::local_protection);
}

// Nothing announces a posted receive or a QP that becomes ready, so the requester polls.
void Requester::stall(Verdict verdict, Duration patience, Syndrome syndrome) {
  if (!stall_ || stall_->verdict != verdict) {
    stall_ = {verdict, hca_.now(),
              verdict == Verdict::page_fault ? kLongestRetryDelay : kFirstRetryDelay};
  }
  if (hca_.now() - stall_->since >= patience) {
    complete(syndrome);
    return;
  }
  retry_at_ = hca_.now() + stall_->delay;
  stall_->delay = std::min(stall_->delay * 3 / 2, kLongestRetryDelay);
}

void Requester::take_rnr_nak(u32 timer) {
  ++hca_.counters[Counter::rnr_naks];
  if (qp_.context().allows_rnr_retries(++rnr_naks_)) {
    retry_at_ = hca_.now() + rnr_delay(timer);
  } else {
    complete(Syndrome::rnr_retries_exceeded);
  }
}

// No such word reaches a card, which waits for its timer.
void Requester::retry_now() {
  if (hca_.hostility.is_on()) return;
  retry_at_ = {};
  hca_.scheduler.wake(qp_.number());
}

void Requester::give_up_on_response() {
  if (awaited_serial_) take_response(*awaited_serial_, {Verdict::unreachable}, {});
}

void Requester::complete(Syndrome syndrome) {
  const bool failed = syndrome != Syndrome::none;
  if (failed || wqe_.is_signaled()) {
    Completion completion =
        qp_.new_completion(failed ? Completion::Kind::request_error : Completion::Kind::request,
                           qp_.send_queue()->last_index());
    completion.syndrome = syndrome;
    completion.wqe_opcode = wqe_.opcode();
    completion.byte_count = failed ? 0 : wqe_.request.message_size;
    if (scatters_to_cqe_) completion.payload = Bytes(held_result_).first(completion.byte_count);
    qp_.send_cq().post(completion);
  }
  if (!failed && wqe_.kind != SendWqe::Kind::umr) ++hca_.counters[Counter::work_requests];
  if (failed && syndrome != Syndrome::flushed) {
    trace("QP %#x: opcode %#x failed with syndrome %#x", qp_.number(), wqe_.opcode(),
          static_cast<unsigned>(syndrome));
    qp_.fail_sends();
  }

  active_ = scatters_to_cqe_ = holds_result_ = false;
  committed_ = rnr_naks_ = 0;
  awaited_serial_.reset();
  stall_.reset();
  fault_.note_progress();
}

}  // namespace mlx5_model
