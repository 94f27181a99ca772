// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "../src/range_table.hpp"
#include "card.hpp"

namespace hmm_p2p::xe {

/// Has the driver store `value` at `fence` when an operation is complete.
[[nodiscard]] drm_xe_sync signal_of(const std::uint64_t& fence, std::uint64_t value);

/// A GPU address space that mirrors the process's, except where one of its buffers lies. Buffers
/// keep it alive. It is thread-safe.
class address_space : public std::enable_shared_from_this<address_space> {
 public:
  explicit address_space(const render_node& where);

  [[nodiscard]] const card& device() const noexcept { return card_; }
  [[nodiscard]] std::uint32_t id() const noexcept { return id_; }
  [[nodiscard]] const range_table& fixed_ranges() const noexcept { return fixed_ranges_; }

  /// RAM that the GPU uses where it is.
  [[nodiscard]] buffer allocate_ram(std::size_t size);
  /// With a dma-buf. The CPU cannot access it.
  [[nodiscard]] buffer allocate_vram(std::size_t size);

  /// The driver widens the span to its own ranges, of up to 2 MiB, and reports success even if no
  /// page could move.
  void prefetch_to_vram(const_byte_span bytes);
  void prefetch_to_ram(const_byte_span bytes);

 private:
  class binding;

  void mirror(std::uint64_t address, std::uint64_t size);
  void prefetch(const_byte_span bytes, std::uint32_t region, const char* action);
  void bind(drm_xe_vm_bind_op operation, const char* action);

  std::mutex bind_mutex_;
  std::uint64_t binds_ = 0;
  std::uint64_t binds_done_ = 0;  ///< written by the driver
  range_table fixed_ranges_;
  const card card_;
  const drm_xe_mem_region vram_;
  std::uint32_t id_ = 0;
};

}  // namespace hmm_p2p::xe
