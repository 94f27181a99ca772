// SPDX-License-Identifier: GPL-2.0
#include "tests/driver.hpp"

#include <stdexcept>

namespace amdgpu_model::test {
namespace {

constexpr u64 root_table = 0x10000;
constexpr u64 ih_ring = 0x1000;
constexpr u32 ih_ring_size = 0x1000;
constexpr u64 ih_write_pointer = 0x2000;
constexpr u64 ih_doorbell = 0xbc0;
constexpr u64 retry_doorbell = 0xbd8;
constexpr u32 doorbell_on = 1U << 28;

}  // namespace

driver::driver() : next_table_(root_table + kPageSize) {
  if (!gpu.fabric().map(0, ram_size, ram.fd(), 0, true)) throw std::runtime_error("no RAM");
  gpu.set_time(now_);
  start_memory();
  start_interrupts();
  start_kiq();
  load(kernel);
  for (const u64 page : {user.ring, user.ring + kPageSize}) map(page, page | pte_ram);
  load(user);
}

u32 driver::read(u32 index) {
  u32 value = 0;
  gpu.read(register_bar, index * sizeof(u32), writable_bytes_of(value));
  return value;
}

void driver::write(u32 index, u32 value) {
  gpu.write(register_bar, index * sizeof(u32), bytes_of(value));
}

void driver::write_pair(u32 index, u64 value) {
  write(index, low(value));
  write(index + 1, high(value));
}

void driver::ring_doorbell(u64 offset, u64 value) {
  gpu.write(doorbell_bar, offset, bytes_of(value));
}

void driver::start_memory() {
  for (u64 page = 0; page < gart_size / kPageSize; ++page) {
    in_vram<u64>(gart_table + page * sizeof(u64)) = page * kPageSize | pte_ram;
  }
  write_pair(reg::context_table_base(kernel_vmid), gart_table | 1);
  write_pair(reg::context_last_page(kernel_vmid), gart_size / kPageSize - 1);
  write(reg::context_cntl(kernel_vmid), 0x1);

  write_pair(reg::context_table_base(user_vmid), root_table | 1);
  write_pair(reg::context_last_page(user_vmid), low_bits(36));
  write(reg::context_cntl(user_vmid), 0xcd);
  write(reg::ih_vmid_lut_mm(user_vmid), 1U << 31 | user_pasid);
}

void driver::start_interrupts() {
  write_pair(reg::ih_rb_base, ih_ring >> 8);
  write(reg::ih_rb_wptr_addr_lo, ih_write_pointer);
  write(reg::ih_doorbell_rptr, doorbell_on | ih_doorbell / sizeof(u32));
  write(reg::ih_doorbell_retry_cam, doorbell_on | retry_doorbell / sizeof(u32));
  write(reg::ih_rb_cntl, 0x20101 | 10 << 1);
}

// As the driver does, it keeps whatever read pointer the queue has.
void driver::start_kiq() {
  write(reg::cp_mec_cntl, 0x5000'0000);
  write(reg::rlc_cp_schedulers, 0x80 | 2 << 5 | 1 << 3);
  write(reg::grbm_gfx_cntl, 2 << 2 | 1);
  write_pair(reg::hqd_pq_base, kiq.ring >> 8);
  write(reg::hqd_pq_control, 9);
  write_pair(reg::hqd_pq_rptr_report_addr, kiq.ring + kPageSize);
  write(reg::hqd_pq_doorbell_control, 1U << 30 | kiq.doorbell);
  write_pair(reg::hqd_pq_wptr, kiq.written = 0);
  write(reg::hqd_active, 1);
  write(reg::grbm_gfx_cntl, 0);
  write(reg::cp_mec_cntl, 0);
}

void driver::load(const queue& target, u64 read_pointer) {
  const u32 control = target.vmid << 24 | 1 << 12 | 10 << 1;
  write(target.registers + reg::sdma_rb_cntl, control);
  write(target.registers + reg::sdma_doorbell_offset, target.doorbell);
  write(target.registers + reg::sdma_doorbell, doorbell_on);
  write_pair(target.registers + reg::sdma_rb_rptr, read_pointer);
  write_pair(target.registers + reg::sdma_rb_wptr, target.written * sizeof(u32));
  write_pair(target.registers + reg::sdma_rb_base, target.ring >> 8);
  write(target.registers + reg::sdma_rb_rptr_addr_lo, target.ring + kPageSize);
  write(target.registers + reg::sdma_rb_cntl, control | 1);
}

u64 driver::unload(const queue& target) {
  const u32 control = read(target.registers + reg::sdma_rb_cntl);
  write(target.registers + reg::sdma_rb_cntl, control & ~1U);
  for (int i = 0; i < 16 && read(target.registers + reg::sdma_context_status) == 0; ++i) run({}, 1);
  write(target.registers + reg::sdma_doorbell, 0);
  write(target.registers + reg::sdma_rb_cntl, control | 1);
  return read(target.registers + reg::sdma_rb_rptr);
}

void driver::post(queue& target, const std::vector<dwords>& packets) {
  for (const dwords& words : packets) {
    for (const u32 word : words) {
      in_ram(target.ring + target.written++ % ring_dwords * sizeof(u32)) = word;
    }
  }
  ring_doorbell(target.doorbell, target.written * (&target == &kiq ? 1 : sizeof(u32)));
}

void driver::submit(queue& target, const std::vector<dwords>& packets) {
  post(target, packets);
  run();
}

void driver::run(Duration passed, unsigned turns) {
  gpu.set_time(now_ += passed);
  while (turns-- > 0 && gpu.next_run() <= now_) gpu.run();
}

void driver::map(u64 address, u64 entry, unsigned level) {
  const auto slot = [&](u64 table, unsigned at) -> u64& {
    return in_vram<u64>((table & (vram_size - kPageSize)) +
                        (address >> (12 + 9 * at) & 511) * sizeof(u64));
  };
  u64 table = root_table;
  for (unsigned at = 3; at > level; --at) {
    u64& pointer = slot(table, at);
    if (pointer == 0) {
      pointer = next_table_ | 1 | (at == 1 ? u64{1} << 56 : 0) | (at == 2 ? u64{9} << 59 : 0);
      next_table_ += kPageSize;
    }
    table = pointer;
  }
  slot(table, level) = entry | (level > 1 ? u64{1} << 54 : 0);
}

std::vector<std::array<u32, 8>> driver::take_interrupts() {
  using entry = std::array<u32, 8>;
  std::vector<entry> entries;
  while (interrupts_read_ != (in_ram(ih_write_pointer) & (ih_ring_size - sizeof(entry)))) {
    entries.push_back(in_ram<entry>(ih_ring + interrupts_read_));
    interrupts_read_ = (interrupts_read_ + sizeof(entry)) % ih_ring_size;
  }
  gpu.write(doorbell_bar, ih_doorbell, bytes_of(interrupts_read_));
  return entries;
}

void driver::answer_fault(u32 tag) { gpu.write(doorbell_bar, retry_doorbell, bytes_of(tag)); }

}  // namespace amdgpu_model::test
