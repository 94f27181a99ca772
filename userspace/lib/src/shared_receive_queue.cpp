// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/shared_receive_queue.hpp>

#include "checked.hpp"
#include "receive_request.hpp"

namespace hmm_p2p {

shared_receive_queue::shared_receive_queue(const protection_domain& pd, std::uint32_t depth,
                                           std::uint32_t max_segments) {
  ibv_srq_init_attr attributes{};
  attributes.attr.max_wr = depth;
  attributes.attr.max_sge = max_segments;
  srq_.reset(checked(ibv_create_srq(pd.get(), &attributes), "create a shared receive queue"));
}

void shared_receive_queue::post_receive(std::span<const ibv_sge> segments, std::uint64_t id) {
  ibv_recv_wr request = receive_request(segments, id);
  ibv_recv_wr* refused = nullptr;
  check_status(ibv_post_srq_recv(get(), &request, &refused), "post a shared receive");
}

}  // namespace hmm_p2p
