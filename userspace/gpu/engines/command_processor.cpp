// SPDX-License-Identifier: GPL-2.0
#include "engines/command_processor.hpp"

#include "device/log.hpp"

namespace amdgpu_model {
namespace {

enum pm4_opcode : u32 {
  pm4_nop = 0x10,
  pm4_write_data = 0x37,
  pm4_wait_reg_mem = 0x3c,
  pm4_set_uconfig_reg = 0x79,
  pm4_invalidate_tlbs = 0x98,
  pm4_set_resources = 0xa0,
};

enum pm4_destination : u32 { to_register = 0, to_memory = 5 };

constexpr u32 pm4_type = 3;
constexpr u32 one_dword_nop = 0xffff1000;
constexpr u32 write_then_wait = 1;
constexpr u32 mec_halted = 0x5000'0000;
constexpr unsigned pm4_packets_per_turn = 4096;

}  // namespace

command_processor::command_processor(chip& gpu) : gpu_(gpu) {
  for (u32 index = reg::hqd_first; index <= reg::hqd_last; ++index) {
    gpu.registers.on_read(index, [this, index] { return selected()[index]; });
    gpu.registers.on_write(index, [this, index](u32) { write_descriptor(index); });
  }
  // The driver resets the pipes as it halts them, and counts on an empty KIQ after a resume.
  gpu.registers.on_write(reg::cp_mec_cntl, [this](u32) {
    if ((gpu_.registers[reg::cp_mec_cntl] & mec_halted) != 0) reset();
  });
  gpu.registers.fix(reg::rlc_safe_mode, 0);
}

void command_processor::reset() {
  descriptors_.fill({});
  resume_at_ = {};
}

// Descriptors are numbered as in RLC_CP_SCHEDULERS: engine, pipe, queue.
command_processor::descriptor& command_processor::selected() {
  const u32 select = gpu_.registers[reg::grbm_gfx_cntl];
  return descriptors_[field(select, 3, 0) << 3 | field(select, 10, 8)];
}

u32 command_processor::kiq_number() const {
  return field(gpu_.registers[reg::rlc_cp_schedulers], 6, 0);
}

void command_processor::write_descriptor(u32 index) {
  const u32 value = gpu_.registers[index];
  selected()[index] = value;
  if (index == reg::hqd_dequeue_request && value != 0) selected()[reg::hqd_active] = 0;
}

packet::span command_processor::descriptor::submitted() const {
  const u64 mask = low_bits(field((*this)[reg::hqd_pq_control], 5, 0) + 1) & low_bits(32);
  const u32 position = (*this)[reg::hqd_pq_rptr];
  return {position, ((*this)[reg::hqd_pq_wptr] - position) & mask, mask};
}

void command_processor::ring_doorbell(u64 offset, u64 value) {
  descriptor& kiq = descriptors_[kiq_number()];
  const u32 control = kiq[reg::hqd_pq_doorbell_control];
  if (has_bit(control, 30) && offset == field(control, 27, 2) * sizeof(u32)) {
    kiq[reg::hqd_pq_wptr] = static_cast<u32>(value);
  }
}

Time command_processor::next_run() const {
  const descriptor& kiq = descriptors_[kiq_number()];
  const bool has_work = (gpu_.registers[reg::cp_mec_cntl] & mec_halted) == 0 &&
                        has_bit(kiq[reg::hqd_active], 0) && kiq.submitted().available != 0;
  return has_work ? resume_at_ : kNever;
}

void command_processor::run() {
  if (next_run() > gpu_.now) return;
  descriptor& kiq = descriptors_[kiq_number()];
  try {
    run_packets(kiq);
    return;
  } catch (const page_fault& fault) {
    gpu_.interrupts.post(fault, 0);
  } catch (const bad_packet& error) {
    ++gpu_.counts.bad_packets;
    warn("the KIQ stops at a bad packet, at dword %#x: %s", kiq[reg::hqd_pq_rptr], error.reason);
  }
  kiq[reg::hqd_active] = 0;
}

void command_processor::run_packets(descriptor& kiq) {
  const gpu_address ring{kernel_vmid, kiq.address(reg::hqd_pq_base).value << 8};
  const gpu_address report = kiq.address(reg::hqd_pq_rptr_report_addr);
  for (unsigned done = 0; done < pm4_packets_per_turn && next_run() <= gpu_.now; ++done) {
    const packet::span dwords = kiq.submitted();
    const u64 size = execute({gpu_.hub, ring, dwords});
    if (size == 0) resume_at_ = gpu_.now + poll_interval;
    kiq[reg::hqd_pq_rptr] = (dwords.position + size) & dwords.mask;
  }
  gpu_.hub.write(report, bytes_of(kiq[reg::hqd_pq_rptr]));
}

u64 command_processor::execute(const packet& words) {
  const u32 header = words[0];
  if (header == one_dword_nop) return 1;
  if (field(header, 31, 30) != pm4_type) throw bad_packet{"it is not of type 3"};
  const u64 size = words.require(field(header, 29, 16) + 2);
  switch (field(header, 15, 8)) {
    case pm4_nop:
    case pm4_invalidate_tlbs:
    case pm4_set_resources:
      return size;
    case pm4_set_uconfig_reg:
      for (u32 i = 2; i < size; ++i) {
        gpu_.registers.write(reg::uconfig_first + field(words[1], 15, 0) + i - 2, words[i]);
      }
      return size;
    case pm4_wait_reg_mem:
      return wait_reg_mem(words) ? size : 0;
    case pm4_write_data:
      write_data(words, size);
      return size;
    default:
      throw bad_packet{"its opcode is not implemented"};
  }
}

bool command_processor::wait_reg_mem(const packet& words) {
  const u32 control = words[1];
  const u32 reference = words[4];
  u32 value = 0;
  if (has_bit(control, 4)) {
    value = gpu_.hub.load<u32>(words.address(2));
  } else if (field(control, 7, 6) == write_then_wait) {
    gpu_.registers.write(words[2], reference);
    value = gpu_.registers.read(words[3]);
  } else {
    value = gpu_.registers.read(words[2]);
  }
  return poll_is_over(field(control, 2, 0), value & words[5], reference & words[5]);
}

void command_processor::write_data(const packet& words, u64 size) {
  constexpr u32 first_value = 4;
  const u32 destination = field(words[1], 11, 8);
  const u32 step = has_bit(words[1], 16) ? 0 : 1;
  if (destination != to_register && destination != to_memory) {
    throw bad_packet{"its destination is not implemented"};
  }
  for (u32 i = first_value; i < size; ++i) {
    const u32 distance = (i - first_value) * step;
    if (destination == to_register) {
      gpu_.registers.write(words[2] + distance, words[i]);
    } else {
      gpu_.hub.write(words.address(2) + distance * sizeof(u32), bytes_of(words[i]));
    }
  }
}

}  // namespace amdgpu_model
