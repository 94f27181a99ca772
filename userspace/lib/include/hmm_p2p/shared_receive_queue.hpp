// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/protection_domain.hpp>

#include <span>

namespace hmm_p2p {

class shared_receive_queue {
 public:
  explicit shared_receive_queue(const protection_domain& pd, std::uint32_t depth = 128,
                                std::uint32_t max_segments = 2);

  [[nodiscard]] ibv_srq* get() const noexcept { return srq_.get(); }

  void post_receive(std::span<const ibv_sge> segments, std::uint64_t id = 0);
  void post_receive(const ibv_sge& into, std::uint64_t id = 0) { post_receive({&into, 1}, id); }

 private:
  handle<ibv_srq, ibv_destroy_srq> srq_;
};

}  // namespace hmm_p2p
