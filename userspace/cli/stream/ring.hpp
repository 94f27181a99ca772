// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "stream/report.hpp"

#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/memory_region.hpp>

namespace hmm_p2p::stream {

/// Cells of equal size in GPU memory, which the NIC fills and the GPU reads. The CPU handles their
/// addresses and never their contents: one load would take the page off the GPU.
class ring {
 public:
  /// `kind` is `system`, for `malloc` memory in an ODP region, or `dmabuf`. With `odp_p2p` the
  /// ODP region asks for the direct path.
  ring(gpu& owner, const protection_domain& pd, memory_kind kind, std::size_t cells,
       std::size_t cell_size, bool odp_p2p = false);

  [[nodiscard]] std::size_t cells() const noexcept { return cells_; }
  [[nodiscard]] byte_span cell(std::size_t index) const {
    return memory_.bytes().subspan(index * cell_size_, cell_size_);
  }
  [[nodiscard]] ibv_sge receive_into(std::size_t index) const { return region_.local(cell(index)); }

  /// What the GPU does with bytes whose completions have arrived.
  [[nodiscard]] std::uint64_t checksum(const_byte_span bytes);
  void read(byte_span host, const_byte_span bytes);
  /// The pieces as one span. Unless they lie end to end, the GPU copies them to a spare buffer.
  [[nodiscard]] const_byte_span join(std::span<const const_byte_span> pieces);

  /// Adds where the pages are, and how many have moved to RAM.
  void describe(report& into) const;

 private:
  [[nodiscard]] std::optional<std::uint64_t> pages_migrated() const;

  gpu& gpu_;
  memory_kind kind_;
  std::size_t cells_;
  std::size_t cell_size_;
  buffer memory_;
  memory_region region_;
  buffer spare_;
  placement access_;
};

}  // namespace hmm_p2p::stream
