// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/results.hpp"

namespace hmm_p2p::bench {

/// A block for each group, with the modes side by side and the counts first.
[[nodiscard]] std::string results_to_table(const results& all);

}  // namespace hmm_p2p::bench
