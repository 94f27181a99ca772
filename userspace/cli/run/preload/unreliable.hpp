// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <infiniband/verbs.h>

namespace hmm_p2p::run {

/// If a queue pair that is being set up cannot wait for a page fault, has the session hold the
/// regions that it needs.
void protect_if_unreliable(ibv_qp& qp);

}  // namespace hmm_p2p::run
