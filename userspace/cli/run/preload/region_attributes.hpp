// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstddef>
#include <cstdint>

namespace hmm_p2p::run {

/// `struct ibv_mr_init_attr`, which headers before rdma-core 59 lack. It grows at its end, so a
/// field exists only if the mask names it.
struct region_attributes {
  enum : std::uint64_t {
    has_iova = 1 << 0,
    has_address = 1 << 1,
    has_fd = 1 << 2,
    has_fd_offset = 1 << 3,
    has_dma_handle = 1 << 4,
    has_buffer = 1 << 5,
  };

  [[nodiscard]] bool has(std::uint64_t field) const { return (mask & field) != 0; }

  /// Whether this is a request for ordinary memory that with_access() can copy.
  [[nodiscard]] bool is_understood() const {
    return has(has_address) && !has(~(has_iova | has_address | has_dma_handle | has_buffer));
  }

  [[nodiscard]] region_attributes with_access(unsigned flags) const {
    return {.length = length,
            .access = static_cast<int>(flags),
            .mask = mask,
            .iova = has(has_iova) ? iova : 0,
            .address = address,
            .dma_handle = has(has_dma_handle) ? dma_handle : nullptr,
            .buffer = has(has_buffer) ? buffer : nullptr};
  }

  std::size_t length = 0;
  int access = 0;
  std::uint64_t mask = 0;
  std::uint64_t iova = 0;
  void* address = nullptr;
  int fd = 0;
  std::uint64_t fd_offset = 0;
  void* dma_handle = nullptr;
  void* buffer = nullptr;
};

}  // namespace hmm_p2p::run
