// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/results.hpp"

namespace hmm_p2p::bench {

/// For each transfer that both ODP modes ran at several touch rates: a column for each rate, and
/// a sentence that says at which of them the direct path does not pay.
[[nodiscard]] std::string curves_to_table(const std::vector<group>& groups,
                                          const std::string& mark);

}  // namespace hmm_p2p::bench
