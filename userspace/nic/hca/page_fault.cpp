// SPDX-License-Identifier: GPL-2.0
#include "hca/page_fault.hpp"

#include <cinttypes>

#include "device/log.hpp"
#include "hca/fault_events.hpp"
#include "hca/hca.hpp"

namespace mlx5_model {
namespace {

constexpr unsigned kTransportTokenBits = 24;
constexpr u64 kLateOdds = 4;
constexpr u64 kRepeatOdds = 6;

}  // namespace

// A ConnectX-7 uses all 48 bits of the memory scheme's tokens.
u64 PageFaultUnit::next_token() {
  last_number_ = last_number_ % low_bits(kTransportTokenBits) + 1;
  const bool wide = hca_.settings.fault_scheme == FaultScheme::memory &&
                    hca_.settings.profile == Profile::connectx_7;
  return last_number_ | (wide ? (~last_number_ & low_bits(kTransportTokenBits)) : 0)
                            << kTransportTokenBits;
}

u64 PageFaultUnit::report(const PageFault& fault, FaultSlot& slot) {
  if (!hca_.has_subscriber(EventType::page_fault)) return 0;
  u64 token = next_token();
  while (!waiting_.try_emplace(token, &slot).second) token = next_token();

  trace("page fault %#" PRIx64 ": key %#x, address %#" PRIx64 ", %u bytes committed", token,
        fault.page.key, fault.page.address, fault.bytes_committed);
  ++hca_.counters[Counter::page_faults];
  Hostility& hostility = hca_.hostility;
  const bool late = hostility.chooses(Counter::late_faults, kLateOdds);
  const Time due = late ? hca_.now() + hostility.delay(Counter::late_faults) : Time{};
  const std::vector<Event> events = describe_fault(hca_, fault, token, injected_);
  for (int copies = hostility.chooses(Counter::repeated_faults, kRepeatOdds) ? 2 : 1; copies > 0;
       --copies) {
    for (const Event& event : events) unsent_.emplace(due, event);
  }
  run();
  return token;
}

void PageFaultUnit::run() {
  for (; !unsent_.empty() && next_run() <= hca_.now(); unsent_.erase(unsent_.begin())) {
    hca_.post_event(unsent_.begin()->second);
  }
}

// An unknown token is no error: its QP has been reset or destroyed since.
void PageFaultUnit::resume(u64 token, bool error) {
  const auto entry = waiting_.extract(token);
  if (entry.empty()) return;
  if (error) {
    trace("page fault %#" PRIx64 " failed", token);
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
