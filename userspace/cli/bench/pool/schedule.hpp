// SPDX-License-Identifier: GPL-2.0
// What happens to the blocks of a KV cache, in order. It depends on the seed and on the number of
// blocks that fit in VRAM, and not on the mode.
//
// A request reserves the addresses of the longest one, and backs only what it uses. The peer writes
// its prompt, as a prefill server would. The GPU appends its answer, step by step. It then waits
// for another turn, in which the GPU reads it again. At last the peer reads it, as a store of
// prefixes would, and its blocks are freed for a later request.
#pragma once

#include "bench/pool/settings.hpp"

#include <vector>

namespace hmm_p2p::bench::pool {

enum class action { back, free, peer_write, peer_read, gpu_write, gpu_read, end_step };

struct event {
  action what;
  block_id block = 0;

  bool operator==(const event&) const = default;
};

struct schedule {
  std::uint64_t reserved_blocks = 0;
  std::uint64_t peak_blocks = 0;  ///< the most that are live at once
  std::vector<event> events{};
};

[[nodiscard]] schedule make_schedule(workload work, std::uint64_t vram_blocks, std::uint32_t seed);

}  // namespace hmm_p2p::bench::pool
