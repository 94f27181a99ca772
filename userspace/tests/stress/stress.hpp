// SPDX-License-Identifier: GPL-2.0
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
