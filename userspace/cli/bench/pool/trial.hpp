// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/pool/block_pool.hpp"

#include <functional>

namespace hmm_p2p::bench::pool {

/// VRAM is what the GPU's driver has less of than before the pool was made. Peaks are over all
/// events. Means, and the unused VRAM, are over the ends of steps.
struct trial_counts {
  pool_counts of_pool{};
  std::uint64_t keys_sent = 0;
  std::uint64_t blocks_backed = 0;
  std::uint64_t blocks_moved = 0;  ///< to another address, of which the peer had to be told
  std::uint64_t peak_vram_bytes = 0;
  std::uint64_t peak_live_bytes = 0;
  std::uint64_t mean_vram_bytes = 0;
  std::uint64_t mean_live_bytes = 0;
  std::uint64_t peak_unused_vram_bytes = 0;
  std::uint64_t peer_writes = 0;
  std::uint64_t peer_reads = 0;
  std::uint64_t transfers_in_ram = 0;  ///< whose block was in RAM, or partly so, afterwards
  std::optional<std::uint64_t> nic_faults{};
  std::optional<std::uint64_t> payload_bytes_through_ram{};
  std::uint64_t wrong_bytes = 0;
};

struct trial_progress {
  std::uint64_t percent;
  std::uint64_t live_bytes;
  std::uint64_t vram_bytes;
};

/// How many of `bytes`, which are whole words, differ from the pattern for `seed`.
[[nodiscard]] std::uint64_t count_wrong_bytes(const_byte_span bytes, std::uint64_t seed);

/// Plays a schedule on a pool, and checks every transfer. Each write to a block has a pattern of
/// its own. The GPU reads what the peer wrote, and the peer compares what it reads.
class trial {
 public:
  /// Throws if this machine cannot run the mode.
  trial(const device& nic, gpu& graphics, mode way, const settings& given, const schedule& planned);

  /// Tells `observe` of each event.
  [[nodiscard]] trial_counts play(const std::function<void(const trial_progress&)>& observe);

 private:
  void perform(const event& next);
  void check_transfer();
  void check_on_gpu(block_id block, const_byte_span expected);
  [[nodiscard]] std::uint64_t new_contents(block_id block);
  [[nodiscard]] std::uint64_t vram_held() const;

  gpu& gpu_;
  const schedule& planned_;
  connection link_;
  buffer scratch_;
  std::uint64_t free_vram_at_first_;
  std::unique_ptr<block_pool> pool_;
  std::vector<std::uint64_t> seeds_;  ///< of each block's contents
  std::uint64_t last_seed_;
  std::optional<event> unchecked_;  ///< a transfer, which may still be under way
  std::uint64_t live_bytes_ = 0;
  trial_counts counts_;
};

}  // namespace hmm_p2p::bench::pool
