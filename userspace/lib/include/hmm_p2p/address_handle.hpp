// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/endpoint.hpp>
#include <hmm_p2p/protection_domain.hpp>

namespace hmm_p2p {

/// The destination of datagrams.
class address_handle {
 public:
  address_handle(const protection_domain& pd, const endpoint& peer);

  [[nodiscard]] ibv_ah* get() const noexcept { return ah_.get(); }
  [[nodiscard]] std::uint32_t qp_number() const noexcept { return qp_number_; }

 private:
  handle<ibv_ah, ibv_destroy_ah> ah_;
  std::uint32_t qp_number_;
};

}  // namespace hmm_p2p
