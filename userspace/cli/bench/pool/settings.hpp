// SPDX-License-Identifier: GPL-2.0
// The vocabulary of `bench pool`.
//
// A pool holds a KV cache in blocks of one size. A block is live from when it is backed until it is
// freed. A workload is a schedule of what happens to blocks, a mode is a way to give them memory
// and keys, and a trial plays one workload in one mode.
#pragma once

#include "support/size.hpp"

#include <array>
#include <string>

namespace hmm_p2p::bench::pool {

enum class workload { elastic, oversubscribed, dense };
enum class mode { odp_p2p, dmabuf_whole, dmabuf_slabs };

inline constexpr std::array every_workload{workload::elastic, workload::oversubscribed,
                                           workload::dense};
inline constexpr std::array every_mode{mode::odp_p2p, mode::dmabuf_whole, mode::dmabuf_slabs};

[[nodiscard]] std::string name_of(workload work);
[[nodiscard]] std::string name_of(mode way);

/// A block's place in the pool's reservation.
using block_id = std::uint32_t;

inline constexpr std::uint64_t fewest_vram_blocks = 32;
inline constexpr std::uint64_t most_vram_blocks = 1 << 20;

struct settings {
  [[nodiscard]] std::uint64_t vram_blocks() const { return vram_bytes / block_bytes; }

  std::uint64_t vram_bytes = 0;  ///< that the pool may use; 0 until fit() chooses
  /// 16 tokens of a model with 32 layers and 8 KV heads of 128 16-bit values.
  std::uint64_t block_bytes = 2 * mib;
  std::uint64_t slab_bytes = 0;  ///< 0 until fit() chooses
  bool compaction = true;        ///< of slabs
  bool prefetch = false;         ///< of each ODP block, as it is backed
  std::uint32_t seed = 1;
};

/// Chooses the sizes that `wanted` leaves open. Throws std::invalid_argument if the sizes do not go
/// together, or with the GPU.
[[nodiscard]] settings fit(settings wanted, std::uint64_t free_vram);

}  // namespace hmm_p2p::bench::pool
