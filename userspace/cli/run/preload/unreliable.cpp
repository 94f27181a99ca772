// SPDX-License-Identifier: GPL-2.0
#include "run/preload/unreliable.hpp"

#include "run/preload/originals.hpp"
#include "run/preload/session.hpp"

namespace hmm_p2p::run {
namespace {

// Never destroyed: a program may post from its own exit handlers.
auto& post_receives = *new originals<decltype(ibv_context_ops::post_recv)>;

int post_receive(ibv_qp* qp, ibv_recv_wr* requests, ibv_recv_wr** failed) {
  if (qp->qp_type == IBV_QPT_UD) {
    attempt([&] { session::current().hold_targets_of(*qp, requests); });
  }
  return post_receives.of(qp->context)(qp, requests, failed);
}

}  // namespace

// A UD send waits for its fault, and UCX has a UD queue pair beside its reliable ones, so only the
// regions that receives name are held. A shared queue may have been filled already.
void protect_if_unreliable(ibv_qp& qp) {
  if (qp.qp_type == IBV_QPT_UD && qp.srq == nullptr) {
    post_receives.replace(qp.context, qp.context->ops.post_recv, post_receive);
  } else if (qp.qp_type == IBV_QPT_UD) {
    session::current().hold_domain(qp.srq->pd);
  } else if (qp.qp_type == IBV_QPT_UC || qp.qp_type == IBV_QPT_RAW_PACKET) {
    session::current().hold_domain(qp.pd);
  }
}

}  // namespace hmm_p2p::run
