// SPDX-License-Identifier: GPL-2.0
#include "hca/completion_queue.hpp"

#include "device/log.hpp"
#include "hca/device_clock.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kEntrySize = 64;
constexpr u32 kShortPayload = 32;

// The last 64 bytes of an entry.
namespace cqe {
constexpr Field kSourceLid = bytes_at(22, 2);
constexpr Field kHasGrh = bit_at(24, 4);
constexpr Field kServiceLevel = {24 * 8 + 4, 4};
constexpr Field kSourceQpn = bytes_at(25, 3);
constexpr Field kUserIndex = bytes_at(33, 3);
constexpr Field kImmediate = bytes_at(36, 4);
constexpr Field kByteCount = bytes_at(44, 4);
constexpr Field kTimestamp = bytes_at(48, 8);
constexpr Field kSyndrome = bytes_at(55, 1);
constexpr Field kWqeOpcode = bytes_at(56, 1);
constexpr Field kQpn = bytes_at(57, 3);
constexpr Field kWqeIndex = bytes_at(60, 2);
constexpr Field kKind = {63 * 8, 4};
constexpr Field kLongPayload = bit_at(63, 3);
constexpr Field kShortPayload = bit_at(63, 2);
constexpr Field kSolicited = bit_at(63, 1);
constexpr Field kOwner = bit_at(63, 0);
}  // namespace cqe

constexpr Field kErrorEventCqn = bytes_at(32, 4);
constexpr Field kErrorEventSyndrome = bytes_at(43, 1);
constexpr u8 kOverrun = 1;

void encode(Bytes entry, const Completion& completion) {
  const Bytes last = entry.last(kEntrySize);
  put(last, cqe::kSourceLid, completion.source_lid);
  put(last, cqe::kHasGrh, completion.has_grh);
  put(last, cqe::kServiceLevel, completion.service_level);
  put(last, cqe::kSourceQpn, completion.source_qpn);
  put(last, cqe::kUserIndex, completion.user_index);
  put(last, cqe::kImmediate, completion.immediate);
  put(last, cqe::kByteCount, completion.byte_count);
  if (completion.syndrome == Syndrome::none) {
    put(last, cqe::kTimestamp, device_clock());
  } else {
    put(last, cqe::kSyndrome, completion.syndrome);
  }
  put(last, cqe::kWqeOpcode, completion.wqe_opcode);
  put(last, cqe::kQpn, completion.qpn);
  put(last, cqe::kWqeIndex, completion.wqe_index);
  put(last, cqe::kKind, completion.kind);
  put(last, cqe::kSolicited, completion.solicited);
  if (!completion.payload.empty()) {
    const bool is_short = completion.payload.size() <= kShortPayload;
    copy_bytes(is_short ? last : entry, completion.payload);
    put(last, is_short ? cqe::kShortPayload : cqe::kLongPayload, 1);
  }
}

QueueBuffer::Layout ring_layout(ConstBytes context) {
  return {u64{kEntrySize} << get(context, IFC(cqc, cqe_sz)) << get(context, IFC(cqc, log_cq_size)),
          get(context, IFC(cqc, log_page_size)), get(context, IFC(cqc, page_offset))};
}

QueueMemory locate_ring(Hca& hca, ConstBytes command) {
  // Reserved in the kernel's header, since only DEVX uses them.
  constexpr Field kBufferOffset = {0x280, 64};
  constexpr Field kBufferUmem = {0x2c0, 32};
  constexpr Field kRecordUmem = {0x20, 32};
  const ConstBytes context = part(command, IFC(create_cq_in, cq_context));
  return locate_queue(hca, {.owner = owner_of(command),
                            .layout = ring_layout(context),
                            .page_list = tail(command, IFC(create_cq_in, pas)),
                            .record = get<u64>(context, IFC(cqc, dbr_addr)),
                            .buffer_in_umem = get<bool>(command, IFC(create_cq_in, cq_umem_valid)),
                            .buffer_umem = get(command, kBufferUmem),
                            .buffer_offset = get<u64>(command, kBufferOffset),
                            .record_in_umem = get<bool>(context, IFC(cqc, dbr_umem_valid)),
                            .record_umem = get(context, kRecordUmem)});
}

}  // namespace

CompletionQueue::Ring::Ring(ConstBytes context, QueueBuffer memory)
    : log_size(get(context, IFC(cqc, log_cq_size))),
      entry_size(kEntrySize << get(context, IFC(cqc, cqe_sz))),
      buffer(std::move(memory)) {
  require(log_size <= kLogMaxCqSize, "completion queue too large", CommandStatus::limit_exceeded);
  require(entry_size <= 2 * kEntrySize, "unsupported entry size");
}

CompletionQueue::CompletionQueue(u32 number, Hca& hca, ConstBytes command)
    : CompletionQueue(number, hca, part(command, IFC(create_cq_in, cq_context)),
                      locate_ring(hca, command)) {}

CompletionQueue::CompletionQueue(u32 number, Hca& hca, ConstBytes context, QueueMemory memory)
    : number_(number),
      hca_(hca),
      ring_(context, std::move(memory.buffer)),
      eqn_(get(context, IFC(cqc, c_eqn_or_apu_element))),
      uar_(get(context, IFC(cqc, uar_page))),
      doorbell_record_(memory.record),
      ignores_overrun_(get<bool>(context, IFC(cqc, oi))) {
  hca.eqs.at(eqn_);
  require(!get<bool>(context, IFC(cqc, cqe_comp_en)), "no CQE compression");
}

u32 CompletionQueue::unread() const { return (producer_ - consumer_) & kIndexMask; }

bool CompletionQueue::has_room() {
  if (ignores_overrun_ || unread() >> ring_.log_size == 0) return true;
  consumer_ = hca_.fabric.load_be32(doorbell_record_).value_or(consumer_);
  return unread() >> ring_.log_size == 0;
}

void CompletionQueue::write(const Completion& completion) {
  std::array<u8, 2 * kEntrySize> storage{};
  const Bytes entry = Bytes(storage).first(ring_.entry_size);
  encode(entry, completion);
  put(entry.last(kEntrySize), cqe::kOwner, producer_ >> ring_.log_size);
  ring_.buffer.publish((producer_ & low_bits(ring_.log_size)) * ring_.entry_size, entry);
  ++producer_;
}

void CompletionQueue::post(const Completion& completion) {
  if (overrun_) return;
  if (!has_room()) {
    report_overrun();
    return;
  }
  write(completion);

  const bool failed = completion.syndrome != Syndrome::none;
  if (failed) ++hca_.counters[Counter::error_completions];
  const bool solicited = failed || completion.solicited;
  if (solicited) after_last_solicited_ = producer_;
  if (armed_ == Armed::for_any || (armed_ == Armed::for_solicited && solicited)) notify();
}

void CompletionQueue::report_overrun() {
  trace("CQ %#x overran", number_);
  overrun_ = true;
  Event event(EventType::cq_error);
  put(event.bytes, kErrorEventCqn, number_);
  put(event.bytes, kErrorEventSyndrome, kOverrun);
  hca_.post_event(event);
}

void CompletionQueue::arm(u32 consumer, bool solicited_only) {
  if (!solicited_only) {
    armed_ = Armed::for_any;
  } else if (armed_ == Armed::no) {
    armed_ = Armed::for_solicited;
  }
  const u32 waiting = (producer_ - consumer) & kIndexMask;
  const u32 since_solicited = solicited_only ? producer_ - after_last_solicited_ : 0;
  if (waiting > since_solicited) notify();
}

void CompletionQueue::notify() {
  armed_ = Armed::no;
  if (EventQueue* eq = hca_.eqs.find(eqn_)) eq->post(Event(EventType::completion, number_));
}

void CompletionQueue::resize(ConstBytes context, ConstBytes page_list) {
  Ring ring(context, QueueBuffer(hca_.fabric, ring_layout(context), page_list));
  require(ring.entry_size == ring_.entry_size, "the entry size cannot change");
  consumer_ = hca_.fabric.load_be32(doorbell_record_).value_or(consumer_);
  require(has_room() && unread() >> ring.log_size == 0, "too many unread completions",
          CommandStatus::bad_resource_state);
  Completion marker;
  marker.kind = Completion::Kind::resize;
  write(marker);
  ring_ = std::move(ring);
}

}  // namespace mlx5_model
