// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "context.hpp"

namespace hmm_p2p::kfd {

/// Memory that the driver owns, at one address for the CPU and the GPU.
class allocation {
 public:
  enum class kind {
    ram,
    vram,
    flush_registers,  ///< one page, for the CPU alone
  };

  allocation(const context& owner, std::size_t size, kind what);
  allocation(const allocation&) = delete;
  allocation& operator=(const allocation&) = delete;
  ~allocation() { release(); }

  /// Whole pages.
  [[nodiscard]] byte_span bytes() const noexcept { return addresses_.bytes(); }
  [[nodiscard]] file_descriptor export_dmabuf() const;

 private:
  void map_for_gpu();
  void release() noexcept;

  const context& owner_;
  buffer addresses_;
  std::uint64_t handle_ = 0;
  bool gpu_has_it_ = false;
};

}  // namespace hmm_p2p::kfd
