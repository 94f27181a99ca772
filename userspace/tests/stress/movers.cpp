// SPDX-License-Identifier: GPL-2.0
#include "movers.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/lab.hpp"
#include "support/system.hpp"

#include <linux/mman.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace hmm_p2p::test {
namespace {

constexpr std::size_t most_pages_at_once = 4;
constexpr std::size_t huge_folio_odds = 400;
constexpr std::size_t small_gpu_odds = 12;
constexpr std::size_t word_odds = 8;
constexpr std::size_t prefetch_odds = 3;
constexpr std::size_t huge_prefetch_odds = 8;
constexpr std::size_t eviction_odds = 3;
constexpr std::size_t huge_watch_odds = 3;
constexpr std::uint64_t bytes_per_watch = std::uint64_t{256} << 10;
constexpr std::size_t sweep = std::size_t{16} << 20;
constexpr std::uint64_t largest_swept_vram = std::uint64_t{256} << 20;
constexpr auto longest_watch = std::chrono::seconds(3);

template <typename T>
T& pick(std::span<T> choices, dice& by) {
  return choices[by.below(choices.size())];
}

/// Increments the reference copy of `word`, and returns that copy.
const_byte_span increment(arena& in, const_byte_span word) {
  const byte_span reference = in.expected(word);
  std::uint64_t value = 0;
  std::memcpy(&value, reference.data(), sizeof(value));
  ++value;
  std::memcpy(reference.data(), &value, sizeof(value));
  return reference;
}

/// Both are copies of the arena. As on a stock kernel, amdkfd lets the GPU write to pages that a
/// child shares, so there the GPU's own words may change.
void expect_unchanged(const arena& in, byte_span seen, const_byte_span at_fork,
                      const char* observer) {
  if (first_gpu_driver() == gpu_driver::amdgpu) {
    for (const cell& each : in.cells()) {
      const std::ptrdiff_t offset = each.gpu_word.data() - in.bytes().data();
      std::copy_n(at_fork.begin() + offset, each.gpu_word.size(), seen.begin() + offset);
    }
  }
  compare_bytes(seen, at_fork, address_of(in.bytes()), observer);
}

}  // namespace

bool gpu_mover::step() {
  const migration_counters before = stage_.large.counters();
  act();
  const migration_counters moved = stage_.large.counters() - before;
  return moved.to_vram + moved.evicted > 0;
}

void gpu_mover::act() {
  if (dice_.one_in(huge_folio_odds)) return rebuild_huge_folio();
  arena& in = pick(stage_.small_folio_arenas, dice_);
  if (stage_.prefetches && dice_.one_in(prefetch_odds)) {
    const arena& wanted = dice_.one_in(huge_prefetch_odds) ? stage_.huge_folio_arena : in;
    return stage_.large.migrate(wanted.bytes());
  }
  if (dice_.one_in(word_odds)) return increment_word(in);

  const byte_span part =
      dice_.part_of(in.bytes(), 1 + dice_.below(most_pages_at_once * page_size()));
  if (dice_.one_in(small_gpu_odds)) {
    stage_.small.migrate(part, {.from_top = dice_.one_in(2)});
  } else if (dice_.one_in(eviction_odds)) {
    stage_.large.evict(part);
  } else {
    stage_.large.touch(part);
  }
}

void gpu_mover::increment_word(arena& in) {
  const byte_span word = pick(in.cells(), dice_).gpu_word;
  in.verify_with(stage_.large, word);
  stage_.large.write(word, increment(in, word));
}

void gpu_mover::rebuild_huge_folio() {
  const byte_span folio = stage_.huge_folio_arena.bytes();
  stage_.large.evict(folio);
  // A fork or a partial move splits the folio. If it cannot be mended now, small pages move.
  ::madvise(folio.data(), folio.size(), MADV_COLLAPSE);
  stage_.large.migrate(folio);
}

bool cpu_mover::step() {
  arena& in = dice_.one_in(huge_folio_odds) ? stage_.huge_folio_arena
                                            : pick(stage_.small_folio_arenas, dice_);
  const byte_span word = pick(in.cells(), dice_).cpu_word;
  const std::uint64_t before = stage_.large.counters().to_ram;
  in.verify_with_cpu(word);
  std::memcpy(word.data(), increment(in, word).data(), word.size());
  return stage_.large.counters().to_ram > before;
}

vram_hog::vram_hog(gpu& small) : gpu_(small) {
  constexpr std::size_t free_window = 2 * huge_page_size;
  pinned_ = gpu_.allocate(gpu_.info().window_size.value() - free_window, memory_kind::dmabuf);
  ballast_ = gpu_.allocate((gpu_.free_vram() / huge_page_size + 1) * huge_page_size);
  gpu_.touch(ballast_.bytes());
}

void vram_hog::step() {
  const std::uint64_t evicted = gpu_.counters().evicted;
  for (std::size_t left = ballast_.size(); left > 0 && gpu_.counters().evicted == evicted;
       left -= huge_page_size) {
    gpu_.touch(ballast_.bytes().subspan(next_, huge_page_size));
    next_ = (next_ + huge_page_size) % ballast_.size();
  }
}

vram_sweeper::vram_sweeper(gpu& large)
    : gpu_(large), ballast_(allocate_system((large.info().vram_size / sweep + 1) * sweep)) {
  if (large.info().vram_size > largest_swept_vram) {
    throw error(EINVAL, large.info().name + " is too large to keep full: boot with " +
                            "--append amdgpu.vramlimit=128");
  }
  for (std::size_t left = ballast_.size(); left > 0; left -= sweep) step();
}

void vram_sweeper::step() {
  for (const std::size_t end = next_ + sweep; next_ < end; next_ += huge_page_size) {
    const byte_span piece = ballast_.bytes().subspan(next_, huge_page_size);
    evicted_ += residency_of(piece).ram;
    gpu_.migrate(piece);
  }
  next_ %= ballast_.size();
}

void fork_and_watch(const stage& on, const nic_model& model, dice& choices) {
  const arena& in =
      choices.one_in(huge_watch_odds) ? on.huge_folio_arena : pick(on.small_folio_arenas, choices);
  const const_byte_span watched = in.bytes();
  const const_byte_span for_cpu = choices.part_of(in.bytes(), 16 * page_size());
  const auto bytes_written = [&] {
    const nic_counters now = model.counters();
    return now.payload_to_peer + now.payload_to_ram;
  };

  // The CPU looks last, since it takes the pages off the GPU, where the NIC must not write them.
  child_process child([&] {
    const auto reader = open_gpu(on.large.info().name);
    std::vector<std::byte> at_fork(watched.size());
    std::vector<std::byte> later(watched.size());
    reader->read(at_fork, watched, in_place);
    const std::uint64_t goal = bytes_written() + bytes_per_watch;
    // The traffic stops when the run ends.
    (void)eventually([&] { return bytes_written() >= goal; }, longest_watch);

    reader->read(later, watched, in_place);
    expect_unchanged(in, later, at_fork, "the GPU");
    std::ranges::copy(for_cpu, later.begin() + (for_cpu.data() - watched.data()));
    expect_unchanged(in, later, at_fork, "the CPU");
    return true;
  });
  if (!child.succeeded()) throw error(EILSEQ, "a forked child's copy of the memory changed");
}

}  // namespace hmm_p2p::test
