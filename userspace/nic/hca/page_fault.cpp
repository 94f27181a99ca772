// SPDX-License-Identifier: GPL-2.0
#include "hca/page_fault.hpp"

#include <cinttypes>

#include "device/log.hpp"
#include "hca/hca.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kMaxToken = 0xffffff;

enum class Subtype : u8 { wqe = 0, rdma = 1, memory = 2 };

constexpr Field kBytesCommitted = bytes_at(32, 4);
constexpr Field kPacketSize = bytes_at(42, 2);
constexpr Field kFaultType = bytes_at(56, 1);

Event wqe_event(const PageFault& fault, u32 token) {
  constexpr Field kWqeIndex = bytes_at(38, 2);
  constexpr Field kToken = bytes_at(44, 4);
  Event event(EventType::page_fault, fault.queue);
  put(event.bytes, Event::kSubtype, Subtype::wqe);
  put(event.bytes, kBytesCommitted, fault.bytes_committed);
  put(event.bytes, kWqeIndex, fault.wqe_index);
  put(event.bytes, kPacketSize, std::min(fault.packet_size, kPortMtu));
  put(event.bytes, kToken, token);
  put(event.bytes, kFaultType, fault.type);
  return event;
}

PageFault::Type reported_type(PageFault::Type type, u64 injected) {
  using enum PageFault::Type;
  if ((injected & kClearWriteFlag) != 0) return remote_read;
  if ((injected & kInvertWriteFlag) != 0) return type == remote_read ? remote_write : remote_read;
  return type;
}

Event rdma_event(const PageFault& fault, u32 token, u64 injected) {
  constexpr Field kKey = bytes_at(36, 4);
  constexpr Field kSize = bytes_at(44, 4);
  constexpr Field kAddress = bytes_at(48, 8);
  constexpr Field kToken = bytes_at(57, 3);
  Event event(EventType::page_fault);
  put(event.bytes, Event::kSubtype, Subtype::rdma);
  put(event.bytes, kBytesCommitted, fault.bytes_committed);
  put(event.bytes, kKey, fault.remote.key);
  put(event.bytes, kPacketSize, std::min(fault.packet_size, kPortMtu));
  put(event.bytes, kSize, fault.remote.size);
  put(event.bytes, kAddress, fault.remote.address);
  put(event.bytes, kFaultType, reported_type(fault.type, injected));
  put(event.bytes, kToken, token);
  return event;
}

// Demands the absent page, and offers the rest of its segment for prefetching.
Event memory_event(const AbsentPage& page, u32 token, u64 injected) {
  constexpr Field kLast = bit_at(32, 7);
  constexpr Field kPagesAfter = bytes_at(34, 2);
  constexpr Field kPagesBefore = bytes_at(36, 2);
  constexpr Field kToken = bytes_at(40, 4);
  constexpr Field kDemandedBytes = bytes_at(44, 4);
  constexpr Field kKey = bytes_at(48, 4);
  constexpr Field kAddress = bytes_at(52, 8);
  const bool names_outer_key = (injected & kNameOuterKey) != 0;
  const u64 extra = (injected & kWidenPrefetch) != 0 ? kExtraPrefetchPages : 0;
  const u64 address = names_outer_key ? page.outer_address : page.address;
  const u64 skip = address % kPageSize;
  const u64 pages = divide_up(skip + page.bytes_wanted, kPageSize);
  Event event(EventType::page_fault);
  put(event.bytes, Event::kSubtype, Subtype::memory);
  put(event.bytes, kLast, 1);
  put(event.bytes, kPagesAfter, std::min(pages - 1 + extra, low_bits(kPagesAfter.width)));
  put(event.bytes, kPagesBefore, std::min(extra, address / kPageSize));
  put(event.bytes, kToken, token);
  put(event.bytes, kDemandedBytes, kPageSize);
  put(event.bytes, kKey, names_outer_key ? page.outer_key : page.key);
  put(event.bytes, kAddress, address - skip);
  return event;
}

}  // namespace

u32 PageFaultUnit::report(const PageFault& fault, FaultSlot& slot) {
  if (!hca_.has_subscriber(EventType::page_fault)) return 0;
  do {
    last_token_ = last_token_ % kMaxToken + 1;
  } while (!waiting_.try_emplace(last_token_, &slot).second);

  trace("page fault %#x: key %#x, address %#" PRIx64 ", %u bytes committed", last_token_,
        fault.page.key, fault.page.address, fault.bytes_committed);
  ++hca_.counters[Counter::page_faults];
  if (hca_.settings.fault_scheme == FaultScheme::memory) {
    hca_.post_event(memory_event(fault.page, last_token_, injected_));
  } else if (fault.type >= PageFault::Type::remote_read) {
    hca_.post_event(rdma_event(fault, last_token_, injected_));
  } else {
    hca_.post_event(wqe_event(fault, last_token_));
  }
  return last_token_;
}

// An unknown token is no error: its QP has been reset or destroyed since.
void PageFaultUnit::resume(u32 token, bool error) {
  const auto entry = waiting_.extract(token);
  if (entry.empty()) return;
  if (error) {
    trace("page fault %#x failed", token);
    ++hca_.counters[Counter::failed_page_faults];
  }
  entry.mapped()->resume(error);
}

FaultSlot::~FaultSlot() { hca_.page_faults.forget(token_); }

bool FaultSlot::raise(const PageFault& fault) {
  if (is_open()) return true;
  if (std::exchange(refused_, false) && fault.page.key == page_.key &&
      fault.page.address == page_.address) {
    return false;
  }
  page_ = fault.page;
  token_ = hca_.page_faults.report(fault, *this);
  return token_ != 0;
}

void FaultSlot::resume(bool error) {
  token_ = 0;
  refused_ = error;
  hca_.scheduler.wake(qpn_);
}

}  // namespace mlx5_model
