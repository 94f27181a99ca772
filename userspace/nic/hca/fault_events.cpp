// SPDX-License-Identifier: GPL-2.0
#include "hca/fault_events.hpp"

#include "hca/hca.hpp"

namespace mlx5_model {
namespace {

enum class Subtype : u8 { wqe = 0, rdma = 1, memory = 2 };

constexpr Field kBytesCommitted = bytes_at(32, 4);
constexpr Field kPacketSize = bytes_at(42, 2);
constexpr Field kFaultType = bytes_at(56, 1);

Event wqe_event(const PageFault& fault, u64 token) {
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

Event rdma_event(const PageFault& fault, u64 token, u64 injected, bool knows_size) {
  constexpr Field kKey = bytes_at(36, 4);
  constexpr Field kSize = bytes_at(44, 4);
  constexpr Field kAddress = bytes_at(48, 8);
  constexpr Field kToken = bytes_at(57, 3);
  Event event(EventType::page_fault);
  put(event.bytes, Event::kSubtype, Subtype::rdma);
  put(event.bytes, kBytesCommitted, fault.bytes_committed);
  put(event.bytes, kKey, fault.remote.key);
  put(event.bytes, kPacketSize, std::min(fault.packet_size, kPortMtu));
  put(event.bytes, kSize, knows_size ? fault.remote.size : 0);
  put(event.bytes, kAddress, fault.remote.address);
  put(event.bytes, kFaultType, reported_type(fault.type, injected));
  put(event.bytes, kToken, token);
  return event;
}

// In pages. Each event demands the next few of the absent pages, and offers those around them.
struct Demand {
  u64 pages;
  u64 before;
  u64 after;
};

// `wanted` counts the pages from the first absent one to the end of its segment.
std::vector<Demand> choose_demands(Hca& hca, u64 absent, u64 wanted) {
  constexpr u64 kPagesOfAPacket = 2;
  Hostility& hostility = hca.hostility;
  std::vector<Demand> demands;
  if (hostility.chooses(Counter::random_windows, 1)) {
    const auto up_to = [&](u64 most) { return hostility.below(Counter::random_windows, most + 1); };
    for (u64 left = 1 + up_to(absent - 1); left > 0; left -= demands.back().pages) {
      demands.push_back({1 + up_to(left - 1), up_to(kWidestWindow), up_to(wanted + kWidestWindow)});
    }
  } else if (hca.settings.profile == Profile::connectx_7) {
    for (u64 page = 0; page < std::min(absent, kPagesOfAPacket); ++page) {
      demands.push_back({1, kConnectX7Window, wanted - page - 1 + kConnectX7Window});
    }
  } else {
    demands.push_back({1, 0, wanted - 1});
  }
  return demands;
}

std::vector<Event> memory_events(Hca& hca, const AbsentPage& page, u64 token, u64 injected) {
  constexpr Field kLast = bit_at(32, 7);
  constexpr Field kPagesAfter = bytes_at(34, 2);
  constexpr Field kPagesBefore = bytes_at(36, 2);
  constexpr Field kToken = bytes_at(38, 6);
  constexpr Field kDemandedBytes = bytes_at(44, 4);
  constexpr Field kKey = bytes_at(48, 4);
  constexpr Field kAddress = bytes_at(52, 8);
  const bool names_outer_key = (injected & kNameOuterKey) != 0;
  const u64 extra = (injected & kWidenPrefetch) != 0 ? kExtraPrefetchPages : 0;
  u64 address = names_outer_key ? page.outer_address : page.address;
  const u64 wanted = divide_up(address % kPageSize + page.bytes_wanted, kPageSize);
  address -= address % kPageSize;

  std::vector<Event> events;
  for (const Demand& demand : choose_demands(hca, std::min(page.run, wanted), wanted)) {
    const Bytes event = events.emplace_back(EventType::page_fault).bytes;
    put(event, Event::kSubtype, Subtype::memory);
    put(event, kPagesAfter, std::min(demand.after + extra, low_bits(kPagesAfter.width)));
    put(event, kPagesBefore, std::min(demand.before + extra, address / kPageSize));
    put(event, kToken, token);
    put(event, kDemandedBytes, demand.pages * kPageSize);
    put(event, kKey, names_outer_key ? page.outer_key : page.key);
    put(event, kAddress, address);
    address += demand.pages * kPageSize;
  }
  put(events.back().bytes, kLast, 1);
  hca.counters[Counter::extra_fault_events] += events.size() - 1;
  return events;
}

}  // namespace

std::vector<Event> describe_fault(Hca& hca, const PageFault& fault, u64 token, u64 injected) {
  constexpr u64 kSizelessOdds = 3;
  if (hca.settings.fault_scheme == FaultScheme::memory) {
    return memory_events(hca, fault.page, token, injected);
  }
  if (fault.type < PageFault::Type::remote_read) return {wqe_event(fault, token)};
  const bool sizeless = hca.hostility.chooses(Counter::sizeless_faults, kSizelessOdds);
  return {rdma_event(fault, token, injected, !sizeless)};
}

}  // namespace mlx5_model
