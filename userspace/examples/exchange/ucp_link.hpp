// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>
#include <hmm_p2p/handle.hpp>

#include <ucp/api/ucp.h>

/// UCX's tagged messages between two MPI ranks. MPI carries only their addresses.
class ucp_link {
 public:
  explicit ucp_link(int peer_rank);

  void exchange(hmm_p2p::const_byte_span outgoing, hmm_p2p::byte_span incoming);
  /// Returns when neither rank has anything left to deliver.
  void close();

 private:
  void finish(ucs_status_ptr_t request, const char* action);

  hmm_p2p::handle<ucp_context, ucp_cleanup> context_;
  hmm_p2p::handle<ucp_worker, ucp_worker_destroy> worker_;
  ucp_ep_h endpoint_ = nullptr;  // goes with the worker
};
