// SPDX-License-Identifier: GPL-2.0
#include "memory/memory_hub.hpp"

#include <atomic>
#include <cinttypes>

#include "base/registers.hpp"
#include "device/log.hpp"

namespace amdgpu_model {
namespace {

constexpr unsigned address_bits = 48;
constexpr unsigned bits_per_level = 9;
constexpr unsigned fb_location_shift = 24;
constexpr u64 table_address_mask = low_bits(address_bits) & ~low_bits(6);
constexpr u64 page_address_mask = low_bits(address_bits) & ~low_bits(kPageShift);

enum entry_bit : unsigned {
  entry_valid = 0,
  entry_system = 1,
  entry_readable = 5,
  entry_writable = 6,
  entry_refused = 51,  // PRT, with which the driver ends a fault's retries
  entry_is_leaf = 54,
  entry_translate_further = 56,
};

enum context_bit : unsigned { context_enabled = 0, context_retries = 7 };

// Level 0 maps 4 KiB. At level 1 it is the pointers that are marked, and above it the leaves.
bool is_leaf(u64 entry, unsigned level) {
  if (level == 1) return !has_bit(entry, entry_translate_further);
  return level == 0 || has_bit(entry, entry_is_leaf);
}

}  // namespace

memory_hub::memory_hub(register_file& registers, const vram& memory, Fabric& fabric,
                       counters& counts)
    : registers_(registers), vram_(memory), fabric_(fabric) {
  const u64 size = memory.bytes().size();
  registers.fix(reg::config_memsize, size >> 20);
  registers.fix(reg::fb_location_base, vram_gpu_address >> fb_location_shift);
  registers.fix(reg::fb_location_top, (vram_gpu_address + size - 1) >> fb_location_shift);

  // With nothing cached, every flush is done at once.
  for (u32 engine = 0; engine < reg::invalidate_engines; ++engine) {
    registers.fix(reg::gfxhub_invalidate_ack + engine, 0xffff);
    registers.fix(reg::mmhub_invalidate_ack + engine, 0xffff);
  }
  registers.fix(reg::hdp_flush_done, ~0U);
  registers.fix(reg::pasid_mapping_update_status, ~0U);

  registers.on_read(reg::mm_data, [this] { return load<u32>(indexed_vram()); });
  registers.on_write(reg::mm_data,
                     [this](u32) { write(indexed_vram(), bytes_of(registers_[reg::mm_data])); });

  // The driver turns the GART off last before a suspend, in which a card loses its power.
  registers.on_write(reg::context_cntl(kernel_vmid), [this, &counts](u32 before) {
    if (has_bit(before & ~registers_[reg::context_cntl(kernel_vmid)], context_enabled)) {
      trace("the GART is off, and VRAM loses its contents");
      vram_.lose_contents();
      ++counts.vram_losses;
    }
  });
}

location memory_hub::indexed_vram() const {
  return {false, u64{registers_[reg::mm_index_hi]} << 31 | field(registers_[reg::mm_index], 30, 0)};
}

location memory_hub::translate(gpu_address address, Direction direction) {
  address.value &= low_bits(address_bits);
  const bool for_kernel = address.vmid == kernel_vmid;
  if (for_kernel && address.value - vram_gpu_address < vram_.bytes().size()) {
    return {false, address.value - vram_gpu_address};
  }

  const u32 control = registers_[reg::context_cntl(address.vmid)];
  const u64 page = address.value >> kPageShift;
  if (!has_bit(control, context_enabled) ||
      page < registers_.pair(reg::context_first_page(address.vmid)) ||
      page > registers_.pair(reg::context_last_page(address.vmid))) {
    throw page_fault{address, direction, false};
  }

  const auto [entry, offset] = for_kernel ? look_up_gart(address.value) : walk(address);
  if (has_bit(entry, entry_refused)) throw page_fault{address, direction, false};
  if (!has_bit(entry, entry_valid) ||
      !has_bit(entry, direction == Direction::write ? entry_writable : entry_readable)) {
    throw page_fault{address, direction, !for_kernel && has_bit(control, context_retries)};
  }
  return {has_bit(entry, entry_system), (entry & page_address_mask) + offset};
}

memory_hub::leaf memory_hub::look_up_gart(u64 address) {
  const u64 index = (address >> kPageShift) - registers_.pair(reg::context_first_page(kernel_vmid));
  return {load_entry(registers_.pair(reg::context_table_base(kernel_vmid)), index),
          address % kPageSize};
}

memory_hub::leaf memory_hub::walk(gpu_address address) {
  u64 entry = registers_.pair(reg::context_table_base(address.vmid));
  for (unsigned level = 3; has_bit(entry, entry_valid); --level) {
    const unsigned shift = kPageShift + level * bits_per_level;
    entry = load_entry(entry, address.value >> shift & low_bits(bits_per_level));
    if (is_leaf(entry, level)) return {entry, address.value & low_bits(shift)};
  }
  return {};
}

u64 memory_hub::load_entry(u64 table, u64 index) {
  return load<u64>(
      location{has_bit(table, entry_system), (table & table_address_mask) + index * sizeof(u64)});
}

Bytes memory_hub::in_vram(u64 offset, u64 size) {
  const Bytes rest = tail(vram_.bytes(), offset);
  if (size <= rest.size()) return rest.first(size);
  ++fabric_.counters().stray;
  warn("stray DMA: %" PRIu64 " bytes at %#" PRIx64 ", beyond the end of VRAM", size, offset);
  return {};
}

void memory_hub::read(location from, Bytes to) {
  if (from.in_ram) {
    if (fabric_.read(from.address, to)) return;
  } else if (const Bytes bytes = in_vram(from.address, to.size()); !bytes.empty()) {
    copy_bytes(to, bytes);
    return;
  }
  std::ranges::fill(to, 0xff);
}

void memory_hub::write(location to, ConstBytes from) {
  if (to.in_ram) {
    fabric_.write(to.address, from);
  } else {
    copy_bytes(in_vram(to.address, from.size()), from);
  }
}

void memory_hub::read(gpu_address from, Bytes to) {
  while (!to.empty()) {
    const u64 size = std::min<u64>(to.size(), from.left_in_page());
    read(translate(from, Direction::read), to.first(size));
    to = to.subspan(size);
    from = from + size;
  }
}

void memory_hub::write(gpu_address to, ConstBytes from) {
  std::atomic_thread_fence(std::memory_order_release);
  while (!from.empty()) {
    const u64 size = std::min<u64>(from.size(), to.left_in_page());
    write(translate(to, Direction::write), from.first(size));
    from = from.subspan(size);
    to = to + size;
  }
}

}  // namespace amdgpu_model
