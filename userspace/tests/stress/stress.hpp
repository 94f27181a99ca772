// SPDX-License-Identifier: GPL-2.0
// The stress test: verified RDMA traffic that races everything which moves or unmaps its pages.
// The run goes on past its goals until an unmap and a deregistration have each cut a write short.
// These are the figures that it prints:
//
//   operations               RDMA operations whose bytes were compared with the reference
//   migrations               actions of the GPU's and the CPU's threads that moved any pages
//   forks, live_children     all children, and those that stayed to check their copy of a buffer
//   unmaps, deregistrations  those that cut a write short
//   residency_checks         times that a buffer which nothing may move was checked (calm.hpp)
//   pages_migrated           4 KiB pages that the first GPU's driver moved, in both directions
//   pages_evicted_when_full  pages that the GPU which is kept full evicted
#pragma once

#include <cstdint>

namespace hmm_p2p::test {

struct stress_goals {
  std::uint64_t operations = 20'000;
  std::uint64_t migrations = 2'000;
  std::uint64_t seed = 1;
  bool rude = false;
};

/// Prints progress to stderr and a line of figures to stdout. Throws on a wrong byte or a failed
/// operation, and returns false on stray DMA or leaked VRAM.
[[nodiscard]] bool run_stress(const stress_goals& goals);

}  // namespace hmm_p2p::test
