// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/pool/connection.hpp"
#include "bench/pool/schedule.hpp"

namespace hmm_p2p::bench::pool {

struct pool_counts {
  std::uint64_t registrations = 0;
  std::uint64_t prefetches = 0;
  std::optional<std::uint64_t> pages_migrated = 0;  ///< to RAM, by the GPU's driver or by the pool
  std::optional<std::uint64_t> pages_migrated_by_nic = 0;  ///< because it could not reach them
};

/// Gives blocks their memory, and sends the peer what it needs in order to reach them.
class block_pool {
 public:
  block_pool() = default;
  block_pool(const block_pool&) = delete;
  block_pool& operator=(const block_pool&) = delete;
  virtual ~block_pool() = default;

  /// In these two, the peer may be reading or writing any other block.
  virtual void back(block_id block) = 0;
  virtual void free(block_id block) = 0;
  /// Gives back what the frees of a step have left unused.
  virtual void trim() {}

  /// Where the GPU works on a live block, until the next call that is not const.
  [[nodiscard]] virtual byte_span for_gpu(block_id block) = 0;
  /// Whether any of a live block is in RAM.
  [[nodiscard]] virtual bool is_in_ram(block_id block) const = 0;
  [[nodiscard]] virtual pool_counts counts() const = 0;
};

/// Each throws if this machine cannot run its mode.
[[nodiscard]] std::unique_ptr<block_pool> make_odp_pool(gpu& graphics, connection& link,
                                                        const settings& given,
                                                        const schedule& planned);
[[nodiscard]] std::unique_ptr<block_pool> make_whole_pool(gpu& graphics, connection& link,
                                                          const settings& given,
                                                          const schedule& planned);
[[nodiscard]] std::unique_ptr<block_pool> make_slab_pool(gpu& graphics, connection& link,
                                                         const settings& given);

}  // namespace hmm_p2p::bench::pool
