// SPDX-License-Identifier: GPL-2.0
#include "engines/interrupt_ring.hpp"

#include <atomic>
#include <cinttypes>

#include "base/registers.hpp"
#include "device/log.hpp"

namespace amdgpu_model {
namespace {

using timestamp_ticks = std::chrono::duration<u64, std::ratio<1, 100'000'000>>;

enum ih_control_bit : unsigned { ih_enabled = 0, ih_writes_back = 8, ih_interrupts = 17 };

constexpr u8 mmhub_client = 0x12;
constexpr u8 vm_fault_source = 0;
constexpr u32 fault_is_write = 0x20;
constexpr u32 fault_is_read = 0x40;
constexpr u32 fault_is_retry = 0x80;

bool is_ih_doorbell(u32 control, u64 offset) {
  return has_bit(control, 28) && offset == field(control, 25, 0) * sizeof(u32);
}

}  // namespace

// The driver orders faults against unmappings by these, so no two may be equal.
u64 interrupt_ring::next_timestamp() {
  const u64 ticks = std::chrono::duration_cast<timestamp_ticks>(now_.time_since_epoch()).count();
  timestamp_ = std::max(timestamp_ + 1, ticks);
  return timestamp_ & low_bits(48);
}

void interrupt_ring::post(const interrupt_entry& entry) {
  const u32 control = registers_[reg::ih_rb_cntl];
  if (!has_bit(control, ih_enabled)) return;

  const u64 timestamp = next_timestamp();
  const std::array<u32, 8> words{
      entry.client | u32{entry.source} << 8 | u32{entry.ring} << 16 | entry.vmid << 24,
      static_cast<u32>(timestamp),
      static_cast<u32>(timestamp >> 32),
      field(registers_[reg::ih_vmid_lut_mm(entry.vmid)], 15, 0),
      entry.data[0],
      entry.data[1],
      entry.data[2],
      entry.data[3]};

  const u64 mask = (sizeof(u32) << field(control, 5, 1)) - 1;
  const u64 position = registers_[reg::ih_rb_wptr] & mask;
  const auto next = static_cast<u32>((position + sizeof(words)) & mask);
  if (next == (registers_[reg::ih_rb_rptr] & mask)) {
    ++counts_.lost_interrupts;
    warn("the interrupt ring is full");
    return;
  }
  fabric_.write((registers_.pair(reg::ih_rb_base) << 8) + position, bytes_of(words));
  registers_[reg::ih_rb_wptr] = next;
  std::atomic_thread_fence(std::memory_order_release);
  if (has_bit(control, ih_writes_back)) {
    fabric_.write(join(registers_[reg::ih_rb_wptr_addr_lo], registers_[reg::ih_rb_wptr_addr_hi]),
                  bytes_of(next));
  }
  ++counts_.interrupts;
  if (has_bit(control, ih_interrupts)) vectors_.raise(0);
}

void interrupt_ring::post(const page_fault& fault, u32 tag) {
  const auto [vmid, address] = fault.address;
  const bool writes = fault.direction == Direction::write;
  ++(fault.retry ? counts_.retry_faults : counts_.fatal_faults);
  (fault.retry ? trace : warn)("%s fault: VMID %u cannot %s %#" PRIx64,
                               fault.retry ? "retry" : "fatal", vmid, writes ? "write" : "read",
                               address);
  const u32 flags = (writes ? fault_is_write : fault_is_read) | (fault.retry ? fault_is_retry : 0);
  post({.client = mmhub_client,
        .source = vm_fault_source,
        .ring = 0,
        .vmid = vmid,
        .data = {static_cast<u32>(address >> kPageShift), static_cast<u32>(address >> 44) | flags,
                 tag, 0}});
}

std::optional<u32> interrupt_ring::ring_doorbell(u64 offset, u32 value) {
  if (is_ih_doorbell(registers_[reg::ih_doorbell_rptr], offset))
    registers_[reg::ih_rb_rptr] = value;
  if (is_ih_doorbell(registers_[reg::ih_doorbell_retry_cam], offset)) return value;
  return std::nullopt;
}

}  // namespace amdgpu_model
