// SPDX-License-Identifier: GPL-2.0
// Plays a broken guest: it starts the card properly, so that it gets past the first checks, and
// then damages packets, registers, doorbells and page tables. The sanitizers judge the model, and
// RAM that the card was not given must stay as it was.
//
//   amdgpu-model-fuzzer ROUNDS [FIRST-SEED]

#include <random>

#include "device/tests/fuzzing.hpp"
#include "tests/driver.hpp"

namespace amdgpu_model::test {
namespace {

using pci_model::test::check;

constexpr unsigned actions_per_round = 300;
constexpr unsigned turns_per_action = 2;
constexpr u64 heap = 0x7f12'4000'0000;
constexpr u64 heap_pages = 16;
/// RAM from here on is not in the device's address space.
constexpr u64 mapped_ram = ram_size - (64 << 10);
constexpr u8 guard_byte = 0xa5;

class fuzz_round : driver {
 public:
  explicit fuzz_round(u64 seed) : random_(seed) {
    gpu.fabric().unmap(mapped_ram, ram_size - mapped_ram);
    std::ranges::fill(guard(), guard_byte);
    for (u64 page = 0; page < heap_pages; ++page) remap(heap + page * kPageSize);
  }

  NamedCounters play() {
    for (unsigned i = 0; i < actions_per_round; ++i) {
      act();
      run(std::chrono::milliseconds(below(400)), turns_per_action);
    }
    check(std::ranges::all_of(guard(), [](u8 byte) { return byte == guard_byte; }),
          "DMA stays within the maps");
    gpu.reset();
    check(gpu.next_run() == kNever, "a card is idle after a reset");
    return gpu.named_counters();
  }

 private:
  [[nodiscard]] Bytes guard() const { return tail(ram.bytes(), mapped_ram); }
  u64 below(u64 limit) { return random_() % limit; }
  bool one_in(u64 chances) { return below(chances) == 0; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  u32 damaged(u32 word) {
    return one_of<u32>({0, ~0U, word + 1, word ^ 1U << below(32), low(random_())});
  }

  dwords perhaps_damaged(dwords words) {
    if (one_in(8)) {
      u32& word = words[below(words.size())];
      word = damaged(word);
    }
    if (one_in(40)) words.resize(below(words.size()));
    return words;
  }

  u64 address_for(const queue& target) {
    const u64 offset = below(heap_pages * kPageSize) & ~u64{3};
    if (target.vmid != kernel_vmid) return heap + offset;
    return offset + one_of({scratch, vram_gpu_address + scratch, vram_gpu_address + scratch,
                            vram_gpu_address + vram_size - heap_pages * kPageSize});
  }

  u32 some_register() {
    return one_of<u64>({kernel.registers + below(0x2c), user.registers + below(0x2c),
                        reg::ih_rb_cntl + below(9), reg::hqd_first + below(0x38),
                        reg::context_cntl(below(16)), reg::context_table_base(0) + below(0x60),
                        reg::rlc_cp_schedulers, reg::grbm_gfx_cntl, reg::cp_mec_cntl,
                        reg::rom_index + below(2), below(7),
                        below(register_file::size_in_bytes / sizeof(u32))});
  }

  dwords sdma_packet(const queue& target) {
    const u64 address = address_for(target);
    const u32 size = 1 + below(3 * kPageSize);
    return one_of({sdma::copy(address, address_for(target), size),
                   sdma::fill(address, size, size, one_in(2)), sdma::write(address, size, size),
                   sdma::fence(address, size), sdma::trap(size), sdma::poll(address, 0),
                   sdma::entries(address, pte_vram, scratch, 1 + below(64)),
                   sdma::write_register(some_register(), damaged(1))});
  }

  void post_indirect(queue& target) {
    const dwords words = perhaps_damaged(sdma_packet(target));
    std::ranges::copy(words, &in_ram(target.ring + kPageSize + 64));
    post(target, {perhaps_damaged(sdma::indirect(target.ring + kPageSize + 64, words.size()))});
  }

  dwords pm4_packet() {
    const u64 address = address_for(kiq);
    return one_of({pm4(0x37, {5 << 8, low(address), high(address), 1, 2}),
                   pm4(0x37, {0, some_register(), 0, damaged(1)}), pm4(0x79, {0x40, 1}),
                   pm4(0x3c, {0x43, some_register(), reg::hdp_flush_done, 1, 1, 0}),
                   pm4(0x3c, {0x13, low(address), high(address), 0, 1, 0}), dwords{0xffff1000}});
  }

  void remap(u64 address) {
    const u64 entry = one_of({scratch | pte_ram, scratch | pte_vram, scratch | pte_vram,
                              (mapped_ram - below(2) * kPageSize) | pte_ram,
                              (vram_size - below(2) * kPageSize) | pte_vram, u64{0}});
    map(address, one_in(20) ? one_of({pte_refused, random_()}) : entry, one_in(50) ? below(4) : 0);
  }

  void access_any_bar() {
    const u32 bar = one_of({vram_bar, doorbell_bar, msix_bar, register_bar});
    std::vector<u8> bytes(below(17), low(random_()));
    const u64 last = gpu.region_size(bar) - bytes.size();
    const u64 offset = one_of({u64{0}, last, below(last)});
    gpu.write(bar, offset, bytes);
    gpu.read(bar, offset, bytes);
  }

  void act() {
    queue& target = one_in(2) ? kernel : user;
    const u64 choice = below(100);
    if (choice < 45) {
      post(target, {perhaps_damaged(sdma_packet(target))});
    } else if (choice < 52) {
      post_indirect(target);
    } else if (choice < 62) {
      post(kiq, {perhaps_damaged(pm4_packet())});
    } else if (choice < 74) {
      remap(address_for(user));
      for (const auto& entry : take_interrupts()) answer_fault(entry[6]);
    } else if (choice < 90) {
      const u64 read_pointer = unload(target);
      load(target, one_in(4) ? read_pointer : target.written * sizeof(u32));
    } else if (choice < 93) {
      start_kiq();
    } else if (choice < 96) {
      const u32 index = some_register();
      write(index, damaged(read(index)));
    } else if (choice < 98) {
      ring_doorbell(one_of({kiq.doorbell, target.doorbell}), random_() >> below(64));
    } else {
      access_any_bar();
    }
  }

  std::mt19937_64 random_;
};

}  // namespace
}  // namespace amdgpu_model::test

int main(int argc, char** argv) {
  return pci_model::test::run_fuzzer("amdgpu-model-fuzzer", argc, argv, [](pci_model::u64 seed) {
    return amdgpu_model::test::fuzz_round(seed).play();
  });
}
