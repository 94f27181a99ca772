// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "../src/copy_engine.hpp"
#include "allocation.hpp"

namespace hmm_p2p::kfd {

/// A user queue on one of the GPU's system DMA engines. The kernel sees nothing of a submission:
/// the packets go in a ring, and a doorbell tells the engine.
class sdma_queue final : public copy_engine {
 public:
  explicit sdma_queue(const context& owner);
  ~sdma_queue() override { destroy(); }

  [[nodiscard]] byte_span bounce() override { return bounce_.bytes(); }
  void run(std::span<const transfer_request> transfers) override;

 private:
  void ring_doorbell();
  void wait_for_fence();
  void destroy() noexcept;

  const context& owner_;
  // The driver wants each of the first three to be a whole allocation.
  const allocation ring_;
  const allocation read_pointer_;
  const allocation write_pointer_;
  const allocation fence_;
  const allocation bounce_;
  const buffer doorbells_;
  volatile std::uint64_t* doorbell_ = nullptr;
  std::optional<std::uint32_t> id_;  ///< empty after a failure
  std::uint64_t written_ = 0;
  std::uint32_t submissions_ = 0;
};

}  // namespace hmm_p2p::kfd
