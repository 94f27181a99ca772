// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/memory_region.hpp>

namespace hmm_p2p {

/// Puts the pages that overlap `bytes` on the GPU, and maps them for the NIC to write. Without
/// this, a page that the NIC touches first is allocated in RAM. Contents are kept.
///
/// `region` is an on-demand region with IBV_ACCESS_LOCAL_WRITE. If any page ends up in RAM, this
/// throws EXDEV with the count and the cause. The buffer is then mapped all the same, so a caller
/// that accepts RAM can go on.
void ready_receive_buffer(gpu& owner, const memory_region& region, byte_span bytes);

}  // namespace hmm_p2p
