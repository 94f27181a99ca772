// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "../src/copy_engine.hpp"
#include "address_space.hpp"

namespace hmm_p2p::xe {

/// An execution queue on the GPU's copy engine.
class blitter final : public copy_engine {
 public:
  explicit blitter(std::shared_ptr<address_space> space);
  ~blitter() override { destroy(); }

  [[nodiscard]] byte_span bounce() override { return bounce_.bytes(); }
  void run(std::span<const transfer_request> transfers) override;

 private:
  void destroy() noexcept;

  const std::shared_ptr<address_space> space_;
  const buffer batch_;
  const buffer fence_;
  const buffer bounce_;
  std::optional<std::uint32_t> id_;  ///< empty after a failure
  std::uint64_t batches_ = 0;
};

}  // namespace hmm_p2p::xe
