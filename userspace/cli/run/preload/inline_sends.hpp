// SPDX-License-Identifier: GPL-2.0
// An inline send copies its payload with the CPU, which would take the page off the GPU. These
// hooks have the GPU read such a payload, and send that copy inline. Clearing the flag instead
// would break programs that reuse the buffer as soon as the send is posted.
#pragma once

#include <infiniband/verbs.h>

namespace hmm_p2p::run {

void hook_inline_sends(ibv_context& context);
void hook_inline_sends(ibv_qp_ex& qp);

}  // namespace hmm_p2p::run
