// SPDX-License-Identifier: GPL-2.0
// As little of amdgpu and amdkfd as makes the card run. It reaches the card only through its BARs.
#pragma once

#include <map>
#include <vector>

#include "card/card.hpp"
#include "device/tests/memory_file.hpp"

namespace amdgpu_model::test {

using dwords = std::vector<u32>;

inline constexpr u64 ram_size = 4 << 20;
inline constexpr u64 vram_size = 64 << 20;
/// The GART maps the first half of RAM at the same addresses. From here on, neither memory holds
/// anything of the driver's.
inline constexpr u64 gart_size = 2 << 20;
inline constexpr u64 scratch = 1 << 20;
inline constexpr u64 gart_table = 0;
inline constexpr u32 user_vmid = 8;
inline constexpr u32 user_pasid = 0x8001;

inline constexpr u64 pte_vram = 0x61;
inline constexpr u64 pte_ram = 0x63;
inline constexpr u64 pte_writable = 0x40;
inline constexpr u64 pte_refused = 0x3 | u64{1} << 51;

constexpr u32 low(u64 value) { return static_cast<u32>(value); }
constexpr u32 high(u64 value) { return static_cast<u32>(value >> 32); }

namespace sdma {
inline dwords copy(u64 to, u64 from, u32 size) {
  return {1, size - 1, 0, low(from), high(from), low(to), high(to)};
}
inline dwords write(u64 to, u32 first, u32 second) {
  return {2, low(to), high(to), 1, first, second};
}
inline dwords indirect(u64 address, u32 size, u32 vmid = 0) {
  return {4 | vmid << 16, low(address), high(address), size, 0, 0};
}
inline dwords fence(u64 to, u32 value) { return {5, low(to), high(to), value}; }
inline dwords trap(u32 context) { return {6, context}; }
inline dwords poll(u64 address, u32 value) {
  return {0xb000'0008, low(address), high(address), value, ~0U, 0};
}
inline dwords fill(u64 to, u32 value, u32 size, bool of_dwords = true) {
  return {11 | (of_dwords ? 2U << 30 : 0), low(to), high(to), value, size - 1};
}
inline dwords entries(u64 to, u64 flags, u64 first, u32 count) {
  return {12,         low(to),     high(to),  low(flags), high(flags),
          low(first), high(first), kPageSize, 0,          count - 1};
}
inline dwords write_register(u32 index, u32 value) { return {0xf000'000e, index, value}; }
}  // namespace sdma

inline dwords pm4(u32 opcode, dwords body) {
  body.insert(body.begin(), 3U << 30 | static_cast<u32>(body.size() - 1) << 16 | opcode << 8);
  return body;
}

class driver {
 public:
  static constexpr u64 ring_dwords = kPageSize / sizeof(u32);

  struct queue {
    u32 registers;  ///< 0 for the KIQ
    u32 vmid;
    u64 ring;  ///< the same address in RAM and for the GPU; the read pointer is in the next page
    u64 doorbell;
    u64 written = 0;  ///< dwords
  };

  driver();

  [[nodiscard]] u32 read(u32 index);
  void write(u32 index, u32 value);
  void write_pair(u32 index, u64 value);
  void ring_doorbell(u64 offset, u64 value);

  void start_kiq();
  void load(const queue& target, u64 read_pointer = 0);
  /// Returns the read pointer.
  u64 unload(const queue& target);
  /// Without running the card.
  void post(queue& target, const std::vector<dwords>& packets);
  void submit(queue& target, const std::vector<dwords>& packets);
  /// Lets time pass, and runs the card until it has nothing to do now, or for at most so many
  /// turns.
  void run(Duration passed = {}, unsigned turns = 10'000);

  /// Sets an entry of the process's tables. A leaf at level 0 maps 4 KiB, and one at 1 maps 2 MiB.
  void map(u64 address, u64 entry, unsigned level = 0);
  /// Takes all entries out of the interrupt ring.
  [[nodiscard]] std::vector<std::array<u32, 8>> take_interrupts();
  void answer_fault(u32 tag);

  template <typename T = u32>
  [[nodiscard]] T& in_ram(u64 address) const {
    return *reinterpret_cast<T*>(&ram.bytes()[address]);
  }
  template <typename T = u32>
  [[nodiscard]] T& in_vram(u64 offset) const {
    return *reinterpret_cast<T*>(&vram_file.bytes()[offset]);
  }
  [[nodiscard]] u64 reported(const queue& target) const {
    return in_ram<u64>(target.ring + kPageSize);
  }

  pci_model::test::MemoryFile ram{ram_size};
  pci_model::test::MemoryFile vram_file{vram_size};
  vram memory{vram_file.path()};
  card gpu{memory};

  queue kiq{0, kernel_vmid, 0x10000, 0};
  queue kernel{reg::sdma_engines[1] + reg::sdma_kernel_queue, kernel_vmid, 0x12000, 0x808};
  queue user{reg::sdma_engines[0] + reg::sdma_user_queue(2), user_vmid, 0x14000, 0x4800};

 private:
  void start_memory();
  void start_interrupts();

  Time now_ = Time{} + std::chrono::hours(1);
  u64 next_table_;
  u32 interrupts_read_ = 0;
};

}  // namespace amdgpu_model::test
