// SPDX-License-Identifier: GPL-2.0
#include "ucp_link.hpp"

#include <hmm_p2p/error.hpp>

#include <mpi.h>

#include <vector>

namespace {

constexpr ucp_request_param_t plain{};
constexpr ucp_tag_t tag = 0;

void check(ucs_status_t status, const std::string& action) {
  if (status == UCS_OK) return;
  throw hmm_p2p::error(EIO, "cannot " + action + ": " + ucs_status_string(status));
}

std::vector<std::byte> swap_addresses(ucp_worker_h worker, int peer) {
  ucp_address_t* ours = nullptr;
  std::size_t length = 0;
  check(ucp_worker_get_address(worker, &ours, &length), "get the worker's address");
  const auto our_size = static_cast<int>(length);
  int their_size = 0;
  MPI_Sendrecv(&our_size, 1, MPI_INT, peer, 0, &their_size, 1, MPI_INT, peer, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  std::vector<std::byte> theirs(their_size);
  MPI_Sendrecv(ours, our_size, MPI_BYTE, peer, 0, theirs.data(), their_size, MPI_BYTE, peer, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  ucp_worker_release_address(worker, ours);
  return theirs;
}

}  // namespace

ucp_link::ucp_link(int peer_rank) {
  ucp_params_t features{};
  features.field_mask = UCP_PARAM_FIELD_FEATURES;
  features.features = UCP_FEATURE_TAG;
  ucp_context_h context = nullptr;
  check(ucp_init(&features, nullptr, &context), "start UCX");
  context_.reset(context);

  const ucp_worker_params_t defaults{};
  ucp_worker_h worker = nullptr;
  check(ucp_worker_create(context, &defaults, &worker), "create a worker");
  worker_.reset(worker);

  const std::vector<std::byte> address = swap_addresses(worker, peer_rank);
  ucp_ep_params_t remote{};
  remote.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
  remote.address = reinterpret_cast<const ucp_address_t*>(address.data());
  check(ucp_ep_create(worker, &remote, &endpoint_), "create an endpoint");
}

void ucp_link::exchange(hmm_p2p::const_byte_span outgoing, hmm_p2p::byte_span incoming) {
  ucs_status_ptr_t receive =
      ucp_tag_recv_nbx(worker_.get(), incoming.data(), incoming.size(), tag, ~ucp_tag_t{}, &plain);
  finish(ucp_tag_send_nbx(endpoint_, outgoing.data(), outgoing.size(), tag, &plain), "send");
  finish(receive, "receive");
}

void ucp_link::close() {
  finish(ucp_worker_flush_nbx(worker_.get(), &plain), "flush");
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int both_done = 0; both_done == 0; MPI_Test(&barrier, &both_done, MPI_STATUS_IGNORE)) {
    ucp_worker_progress(worker_.get());
  }
}

void ucp_link::finish(ucs_status_ptr_t request, const char* action) {
  ucs_status_t status = UCS_PTR_STATUS(request);
  while (status == UCS_INPROGRESS) {
    ucp_worker_progress(worker_.get());
    status = ucp_request_check_status(request);
  }
  if (UCS_PTR_IS_PTR(request)) ucp_request_free(request);
  check(status, action);
}
