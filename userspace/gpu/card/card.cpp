// SPDX-License-Identifier: GPL-2.0
#include "card/card.hpp"

#include "firmware/vbios.hpp"

namespace amdgpu_model {
namespace {

constexpr u16 amd_vendor = 0x1002;
constexpr u16 mi210_device = 0x740f;
constexpr u16 accelerator_class = 0x1200;
constexpr u64 doorbell_bar_size = 2 << 20;

constexpr u32 bootloader_is_ready = 1U << 31;
constexpr u32 asic_is_posted = 0x200;

constexpr std::array<u8, reg::sdma_engines.size()> sdma_clients{8, 9, 1, 4, 5};
constexpr u8 kernel_ring = 0;
constexpr u8 compute_ring = 2;

Description describe_card(const vram& memory) {
  using kind = Description::Bar::Kind;
  return {
      .vendor = amd_vendor,
      .device = mi210_device,
      .subsystem_vendor = amd_vendor,
      .subsystem_device = 0,
      .device_class = accelerator_class,
      .bars = {{vram_bar, memory.bytes().size(), kind::wide_prefetchable},
               {doorbell_bar, doorbell_bar_size, kind::wide_prefetchable},
               {msix_bar, 2 * kPageSize, kind::narrow},
               {register_bar, register_file::size_in_bytes, kind::narrow}},
      .msix = {.vectors = 1, .bar = msix_bar, .table_offset = 0, .pending_offset = kPageSize},
  };
}

bool is_dword_access(u64 offset, std::size_t size) { return (offset | size) % sizeof(u32) == 0; }

template <typename T>
T value_of(ConstBytes bytes) {
  T value = 0;
  copy_bytes(writable_bytes_of(value), bytes);
  return value;
}

}  // namespace

card::card(const vram& memory)
    : Function(describe_card(memory), PeerRoute::none, {}),
      vram_(memory),
      gpu_(memory, fabric(), interrupts()),
      command_processor_(gpu_) {
  add_boot_firmware();
  add_sdma_queues();
}

void card::add_boot_firmware() {
  register_file& registers = gpu_.registers;
  registers.fix(reg::mp0_c2pmsg_33, bootloader_is_ready);
  registers.fix(reg::bios_scratch_7, asic_is_posted);
  // The window on the registers beyond the BAR, none of which exists.
  registers.fix(reg::pcie_data2, 0);
  registers.on_read(reg::rom_data, [&registers, vbios = make_vbios()] {
    const u32 offset = registers[reg::rom_index];
    registers[reg::rom_index] += sizeof(u32);
    return value_of<u32>(tail(vbios, offset));
  });
}

void card::add_sdma_queues() {
  for (std::size_t number = 0; number < reg::sdma_engines.size(); ++number) {
    const auto add = [&, engine = reg::sdma_engines[number]](u32 offset, u8 ring) {
      const auto tag = static_cast<u32>(sdma_queues_.size() + 1);
      sdma_queues_.emplace_back(
          gpu_, sdma_queue::wiring{engine, engine + offset, {sdma_clients[number], ring}, tag});
    };
    add(reg::sdma_kernel_queue, kernel_ring);
    for (u32 i = 0; i < reg::sdma_user_queues; ++i) add(reg::sdma_user_queue(i), compute_ring);
  }
}

int card::region_file(u32 region) const { return region == vram_bar ? vram_.fd() : -1; }

void card::read_bar(u32 bar, u64 offset, Bytes to) {
  if (bar == vram_bar) copy_bytes(to, tail(vram_.bytes(), offset));
  if (bar != register_bar || !is_dword_access(offset, to.size())) return;
  for (std::size_t i = 0; i < to.size(); i += sizeof(u32)) {
    copy_bytes(tail(to, i), bytes_of(gpu_.registers.read((offset + i) / sizeof(u32))));
  }
}

void card::write_bar(u32 bar, u64 offset, ConstBytes from) {
  if (bar == vram_bar) copy_bytes(tail(vram_.bytes(), offset), from);
  if (!is_dword_access(offset, from.size())) return;
  if (bar == doorbell_bar) ring_doorbell(offset, value_of<u64>(from));
  if (bar != register_bar) return;
  for (std::size_t i = 0; i < from.size(); i += sizeof(u32)) {
    gpu_.registers.write((offset + i) / sizeof(u32), value_of<u32>(tail(from, i)));
  }
}

void card::ring_doorbell(u64 offset, u64 value) {
  command_processor_.ring_doorbell(offset, value);
  const std::optional<u32> tag = gpu_.interrupts.ring_doorbell(offset, static_cast<u32>(value));
  for (sdma_queue& queue : sdma_queues_) {
    queue.ring_doorbell(offset, value);
    if (tag) queue.answer_fault(*tag);
  }
}

void card::reset() {
  gpu_.registers.reset();
  command_processor_.reset();
  for (sdma_queue& queue : sdma_queues_) queue.reset();
}

void card::set_time(Time now) {
  gpu_.now = now;
  gpu_.interrupts.set_time(now);
}

void card::run() {
  command_processor_.run();
  for (sdma_queue& queue : sdma_queues_) queue.run();
}

Time card::next_run() const {
  Time next = command_processor_.next_run();
  for (const sdma_queue& queue : sdma_queues_) next = std::min(next, queue.next_run());
  return next;
}

NamedCounters card::named_counters() {
  const counters& own = gpu_.counts;
  return {{"sdma_packets", own.sdma_packets},
          {"copied_to_vram", own.copied_to_vram},
          {"copied_to_ram", own.copied_to_ram},
          {"user_bytes_in_vram", own.user_bytes_in_vram},
          {"user_bytes_in_ram", own.user_bytes_in_ram},
          {"retry_faults", own.retry_faults},
          {"fatal_faults", own.fatal_faults},
          {"bad_packets", own.bad_packets},
          {"interrupts", own.interrupts},
          {"lost_interrupts", own.lost_interrupts},
          {"vram_losses", own.vram_losses},
          {"stray_dma", fabric().counters().stray}};
}

}  // namespace amdgpu_model
