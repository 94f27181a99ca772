// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/device.hpp>

namespace hmm_p2p {

class protection_domain {
 public:
  explicit protection_domain(const device& nic);

  [[nodiscard]] ibv_pd* get() const noexcept { return pd_.get(); }
  [[nodiscard]] std::uint8_t port() const noexcept { return port_; }
  [[nodiscard]] std::optional<std::uint8_t> gid_index() const noexcept { return gid_index_; }

 private:
  handle<ibv_pd, ibv_dealloc_pd> pd_;
  std::uint8_t port_;
  std::optional<std::uint8_t> gid_index_;
};

}  // namespace hmm_p2p
