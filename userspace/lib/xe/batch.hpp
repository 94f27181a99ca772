// SPDX-License-Identifier: GPL-2.0
// Commands for the copy engine of Xe2.
#pragma once

#include "../src/copy_engine.hpp"

#include <vector>

namespace hmm_p2p::xe {

/// A batch buffer that makes the transfers and ends.
[[nodiscard]] std::vector<std::uint32_t> encode_batch(std::span<const transfer_request> transfers);

}  // namespace hmm_p2p::xe
