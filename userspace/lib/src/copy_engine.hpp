// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

namespace hmm_p2p {

/// Addresses are the process's own, which the GPU shares.
struct transfer_request {
  std::uint64_t to;
  std::uint64_t from;
  std::size_t size;
};

/// A GPU's DMA engine. One thread uses it at a time.
class copy_engine {
 public:
  static constexpr std::size_t most_transfers = 512;
  static constexpr std::size_t largest_transfer = huge_page_size;

  copy_engine() = default;
  copy_engine(const copy_engine&) = delete;
  copy_engine& operator=(const copy_engine&) = delete;
  virtual ~copy_engine() = default;

  /// `largest_transfer` bytes of RAM that both the CPU and the engine reach.
  [[nodiscard]] virtual byte_span bounce() = 0;
  /// Returns when all are done. There is at least one, and none is empty or beyond the limits.
  virtual void run(std::span<const transfer_request> transfers) = 0;
};

}  // namespace hmm_p2p
