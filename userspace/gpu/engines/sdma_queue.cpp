// SPDX-License-Identifier: GPL-2.0
#include "engines/sdma_queue.hpp"

#include <cinttypes>

#include "base/registers.hpp"
#include "device/log.hpp"

namespace amdgpu_model {
namespace {

enum ring_control_bit : unsigned { ring_enabled = 0, ring_reports = 12 };

constexpr unsigned sdma_doorbell_enabled = 28;
constexpr u32 context_is_idle = 0x4;
constexpr unsigned sdma_steps_per_turn = 256;

}  // namespace

sdma_queue::sdma_queue(chip& gpu, wiring wires) : gpu_(gpu), wires_(wires) {
  gpu.registers.on_read(wires.registers + reg::sdma_context_status,
                        [this] { return is_under_way() ? 0 : context_is_idle; });
  gpu.registers.on_write(wires.registers + reg::sdma_rb_cntl, [this](u32) {
    if (!is_on() && state_.resume_at > gpu_.now) reset();
  });
  gpu.registers.on_write(wires.registers + reg::sdma_rb_rptr, [this](u32) { reset(); });
}

u32 sdma_queue::vmid() const { return field(own(reg::sdma_rb_cntl), 27, 24); }

// An unload ends with the ring enabled and the doorbell not.
bool sdma_queue::is_on() const {
  return has_bit(own(reg::sdma_rb_cntl), ring_enabled) &&
         has_bit(own(reg::sdma_doorbell), sdma_doorbell_enabled);
}

bool sdma_queue::is_under_way() const {
  return state_.progress != 0 || state_.buffer || state_.report_is_due;
}

void sdma_queue::ring_doorbell(u64 offset, u64 value) {
  if (has_bit(own(reg::sdma_doorbell), sdma_doorbell_enabled) &&
      offset == field(own(reg::sdma_doorbell_offset), 27, 2) * sizeof(u32)) {
    gpu_.registers.set_pair(wires_.registers + reg::sdma_rb_wptr, value);
  }
}

void sdma_queue::answer_fault(u32 tag) {
  if (tag == wires_.fault_tag && state_.resume_at != kNever) state_.resume_at = {};
}

Time sdma_queue::next_run() const {
  const bool has_work =
      is_under_way() || (is_on() && own_pair(reg::sdma_rb_wptr) > own_pair(reg::sdma_rb_rptr));
  const bool halted = has_work && has_bit(gpu_.registers[wires_.engine + reg::sdma_f32_cntl], 0);
  return has_work && !halted ? state_.resume_at : kNever;
}

void sdma_queue::wait_until(Time time) {
  state_.resume_at = time;
  if (!is_on()) reset();
}

void sdma_queue::run() {
  try {
    for (unsigned done = 0; done < sdma_steps_per_turn && next_run() <= gpu_.now; ++done) {
      if (!state_.report_is_due) step();
      if (state_.report_is_due) report_read_pointer();
    }
  } catch (const page_fault& fault) {
    gpu_.interrupts.post(fault, wires_.fault_tag);
    wait_until(fault.retry ? gpu_.now + fault_patience : kNever);
  } catch (const bad_packet& error) {
    ++gpu_.counts.bad_packets;
    warn("the SDMA queue at %#x stops at a bad packet, at byte %#" PRIx64 ": %s", wires_.registers,
         own_pair(reg::sdma_rb_rptr), error.reason);
    wait_until(kNever);
  }
}

packet sdma_queue::next_packet() const {
  if (state_.buffer) return {gpu_.hub, state_.buffer->address, {0, state_.buffer->dwords, ~u64{0}}};
  const u64 position = own_pair(reg::sdma_rb_rptr) / sizeof(u32);
  const u64 available = own_pair(reg::sdma_rb_wptr) / sizeof(u32) - position;
  const u64 mask = low_bits(field(own(reg::sdma_rb_cntl), 5, 1));
  if (available > mask + 1) throw bad_packet{"more was submitted than the ring holds"};
  return {gpu_.hub, {vmid(), own_pair(reg::sdma_rb_base) << 8}, {position, available, mask}};
}

void sdma_queue::step() {
  const sdma_step result = step_sdma_packet(gpu_, wires_.source, next_packet(), state_.progress);
  if (result.waits) wait_until(gpu_.now + poll_interval);
  if (result.size == 0) return;

  ++gpu_.counts.sdma_packets;
  state_.progress = 0;
  if (result.calls) {
    if (state_.buffer) throw bad_packet{"an indirect buffer calls another"};
    state_.buffer = result.calls;
    state_.size_of_call = result.size;
  } else if (state_.buffer) {
    state_.buffer->address = state_.buffer->address + result.size * sizeof(u32);
    state_.buffer->dwords -= result.size;
  } else {
    retire(result.size);
  }
  if (state_.buffer && state_.buffer->dwords == 0) {
    state_.buffer.reset();
    retire(state_.size_of_call);
  }
}

void sdma_queue::retire(u64 dwords) {
  gpu_.registers.set_pair(wires_.registers + reg::sdma_rb_rptr,
                          own_pair(reg::sdma_rb_rptr) + dwords * sizeof(u32));
  state_.report_is_due = has_bit(own(reg::sdma_rb_cntl), ring_reports);
}

void sdma_queue::report_read_pointer() {
  const u64 address = join(own(reg::sdma_rb_rptr_addr_lo), own(reg::sdma_rb_rptr_addr_hi));
  gpu_.hub.write(gpu_address{vmid(), address & ~u64{3}}, bytes_of(own_pair(reg::sdma_rb_rptr)));
  state_.report_is_due = false;
}

}  // namespace amdgpu_model
