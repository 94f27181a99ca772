// SPDX-License-Identifier: GPL-2.0
// The baseline without peer-to-peer DMA. The sender's GPU copies a chunk into a pinned ring, the
// NIC sends it to the receiver's ring, and the receiver's GPU copies it in; the three overlap. A
// message counts once its last chunk is on the receiver's GPU.
#pragma once

#include "bench/model/job.hpp"

namespace hmm_p2p::bench {

/// Runs one end. The receiver tries several chunk sizes, polling and sleeping, times the fastest,
/// and checks the bytes.
[[nodiscard]] end_report run_staged_end(const job& task, const device_choice& devices);

}  // namespace hmm_p2p::bench
