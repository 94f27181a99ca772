// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

namespace hmm_p2p::gpu_costs {

struct result {
  std::string operation;
  std::string memory;
  std::optional<std::size_t> chunk_size;
  std::vector<double> gigabytes_per_second;  ///< one for each round
  /// Around the last round of a migration, if /proc/self/pagemap can be read.
  std::optional<std::size_t> pages_in_ram_before;
  std::optional<std::size_t> pages_in_ram_after;
};

struct measurements {
  std::vector<result> results;
  std::vector<std::string> not_run;
};

/// Moves `size` bytes in each way, `rounds` times in turn after one round to warm up. Throws if a
/// byte arrives wrong.
[[nodiscard]] measurements measure(gpu& device, std::size_t size, unsigned rounds,
                                   const std::function<void(unsigned round)>& progress);

}  // namespace hmm_p2p::gpu_costs
