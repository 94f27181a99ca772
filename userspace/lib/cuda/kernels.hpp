// SPDX-License-Identifier: GPL-2.0
// Each call queues a kernel and returns. No span is empty, and none needs to be aligned.
#pragma once

#include "runtime.hpp"

namespace hmm_p2p::cuda {

void launch_touch(const_byte_span bytes, stream queue);
void launch_fill(byte_span bytes, std::uint64_t seed, stream queue);
/// Adds to `*sum`, which is in VRAM.
void launch_checksum(const_byte_span bytes, unsigned long long* sum, stream queue);
void launch_copy(byte_span to, const_byte_span from, stream queue);

}  // namespace hmm_p2p::cuda
