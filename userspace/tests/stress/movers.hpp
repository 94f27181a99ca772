// SPDX-License-Identifier: GPL-2.0
#pragma once

// What moves the arenas' pages under the NIC. Each class runs on a thread of its own.
#include <hmm_p2p/nic_model.hpp>

#include "support/arena.hpp"
#include "support/dice.hpp"

namespace hmm_p2p::test {

struct stage {
  gpu& large;  ///< all of whose VRAM the NIC reaches
  gpu& small;  ///< half of whose VRAM it reaches, and which is kept full
  std::span<arena> small_folio_arenas;
  arena& huge_folio_arena;
  bool prefetches;  ///< whole arenas, wherever their pages are
};

/// Migrates, evicts and increments the cells' GPU words.
class gpu_mover {
 public:
  gpu_mover(const stage& on, std::uint64_t seed) : stage_(on), dice_(seed) {}

  /// True if the large GPU's driver moved pages for it.
  bool step();

 private:
  void act();
  void increment_word(arena& in);
  void rebuild_huge_folio();

  stage stage_;
  dice dice_;
};

/// Increments the cells' CPU words.
class cpu_mover {
 public:
  cpu_mover(const stage& on, std::uint64_t seed) : stage_(on), dice_(seed) {}

  /// True if pages left the large GPU meanwhile.
  bool step();

 private:
  stage stage_;
  dice dice_;
};

/// Streams more memory through the small GPU than it holds, so that it evicts the arenas' pages.
class vram_hog {
 public:
  explicit vram_hog(gpu& small);

  void step();

 private:
  gpu& gpu_;
  buffer pinned_;
  buffer ballast_;
  std::size_t next_ = 0;
};

/// The same for a GPU whose driver evicts by age, and does not count what it evicts.
class vram_sweeper {
 public:
  explicit vram_sweeper(gpu& large);

  void step();
  /// Its own pages that it found back in RAM.
  [[nodiscard]] std::uint64_t evicted() const noexcept { return evicted_; }

 private:
  gpu& gpu_;
  buffer ballast_;
  std::size_t next_ = 0;
  std::uint64_t evicted_ = 0;
};

/// Forks a child that lives while the NIC writes on, and throws if its copy of an arena changes.
void fork_and_watch(const stage& on, const nic_model& model, dice& choices);

}  // namespace hmm_p2p::test
