// SPDX-License-Identifier: GPL-2.0
#include "engines/sdma_packets.hpp"

namespace amdgpu_model {
namespace {

enum sdma_opcode : u32 {
  sdma_nop = 0,
  sdma_copy = 1,
  sdma_write = 2,
  sdma_indirect = 4,
  sdma_fence = 5,
  sdma_trap = 6,
  sdma_poll_regmem = 8,
  sdma_const_fill = 11,
  sdma_ptepde = 12,
  sdma_srbm_write = 14,
};

enum fill_size : u32 { fill_bytes = 0, fill_dwords = 2 };

constexpr u8 sdma_trap_source = 224;

using page_buffer = std::array<u8, kPageSize>;

sdma_step done_if(bool finished, u64 size) { return {.size = finished ? size : 0}; }

void count_user_bytes(chip& gpu, const packet& words, location where, u64 size) {
  if (words.vmid() == kernel_vmid) return;
  (where.in_ram ? gpu.counts.user_bytes_in_ram : gpu.counts.user_bytes_in_vram) += size;
}

// Progress is in bytes, here and in a fill. The guest may shorten a packet that is under way.
sdma_step copy_linear(chip& gpu, const packet& words, u64& progress) {
  const u64 total = u64{field(words[1], 29, 0)} + 1;
  const gpu_address from = words.address(3) + progress;
  const gpu_address to = words.address(5) + progress;
  const u64 size = std::min({total - progress, from.left_in_page(), to.left_in_page()});
  const location source = gpu.hub.translate(from, Direction::read);
  const location sink = gpu.hub.translate(to, Direction::write);

  page_buffer buffer;
  gpu.hub.read(source, Bytes(buffer).first(size));
  gpu.hub.write(sink, Bytes(buffer).first(size));
  if (source.in_ram != sink.in_ram) {
    (sink.in_ram ? gpu.counts.copied_to_ram : gpu.counts.copied_to_vram) += size;
  }
  count_user_bytes(gpu, words, source, size);
  count_user_bytes(gpu, words, sink, size);
  progress += size;
  return done_if(progress >= total, 7);
}

sdma_step constant_fill(chip& gpu, const packet& words, u64& progress) {
  const u32 element = field(words[0], 31, 30);
  const gpu_address to = words.address(1) + progress;
  u32 value = words[3];
  u64 total = u64{field(words[4], 29, 0)} + 1;
  if (element == fill_bytes) {
    value = field(value, 7, 0) * 0x01010101;
  } else if (element == fill_dwords && to.value % sizeof(u32) == 0) {
    total = divide_up(total, sizeof(u32)) * sizeof(u32);
  } else {
    throw bad_packet{"a fill is of bytes, or of aligned dwords"};
  }
  const u64 size = std::min(total - progress, to.left_in_page());
  const location sink = gpu.hub.translate(to, Direction::write);

  std::array<u32, kPageSize / sizeof(u32)> buffer;
  buffer.fill(value);
  gpu.hub.write(sink, bytes_of(buffer).first(size));
  count_user_bytes(gpu, words, sink, size);
  progress += size;
  return done_if(progress >= total, 5);
}

// Progress is in dwords.
sdma_step write_linear(chip& gpu, const packet& words, u64& progress) {
  constexpr u64 first_value = 4;
  const u64 total = u64{field(words[3], 19, 0)} + 1;
  const u64 size = words.require(first_value + total);
  gpu.hub.write(words.address(1) + progress * sizeof(u32), bytes_of(words[first_value + progress]));
  return done_if(++progress >= total, size);
}

// Progress is in entries.
sdma_step generate_entries(chip& gpu, const packet& words, u64& progress) {
  const u64 total = u64{field(words[9], 18, 0)} + 1;
  const u64 entry = words.pair(3) | (words.pair(5) + progress * words.pair(7));
  gpu.hub.write(words.address(1) + progress * sizeof(entry), bytes_of(entry));
  return done_if(++progress >= total, 10);
}

sdma_step poll_regmem(chip& gpu, const packet& words) {
  const u64 size = words.require(6);
  const u32 value = has_bit(words[0], 31) ? gpu.hub.load<u32>(words.address(1))
                                          : gpu.registers.read(words[1] / sizeof(u32));
  const bool over = poll_is_over(field(words[0], 30, 28), value & words[4], words[3]);
  return {.size = over ? size : 0, .waits = !over};
}

// Only the kernel chooses the VMID of a buffer.
sdma_step call_buffer(const packet& words) {
  const u32 vmid = words.vmid() == kernel_vmid ? field(words[0], 19, 16) : words.vmid();
  return {.size = words.require(6),
          .calls = indirect_buffer{{vmid, words.pair(1)}, field(words[3], 19, 0)}};
}

}  // namespace

sdma_step step_sdma_packet(chip& gpu, trap_source source, const packet& words, u64& progress) {
  const u32 header = words[0];
  // With the sub-opcode, which is 0 for all that is implemented.
  switch (field(header, 15, 0)) {
    case sdma_nop:
      return {.size = words.require(1 + field(header, 29, 16))};
    case sdma_copy:
      return copy_linear(gpu, words, progress);
    case sdma_write:
      return write_linear(gpu, words, progress);
    case sdma_indirect:
      return call_buffer(words);
    case sdma_fence:
      gpu.hub.write(words.address(1), bytes_of(words[3]));
      return {.size = 4};
    case sdma_trap:
      gpu.interrupts.post(
          {source.client, sdma_trap_source, source.ring, words.vmid(), {field(words[1], 27, 0)}});
      return {.size = 2};
    case sdma_poll_regmem:
      return poll_regmem(gpu, words);
    case sdma_const_fill:
      return constant_fill(gpu, words, progress);
    case sdma_ptepde:
      return generate_entries(gpu, words, progress);
    case sdma_srbm_write:
      if (words.vmid() != kernel_vmid) throw bad_packet{"a process may not write registers"};
      gpu.registers.write(field(words[1], 17, 0), words[2]);
      return {.size = 3};
    default:
      throw bad_packet{"its opcode is not implemented"};
  }
}

}  // namespace amdgpu_model
