// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/results.hpp"

namespace hmm_p2p::bench {

/// SVG documents by file name: one for each tool, depth and touch rate, with the size across and a
/// line for each mode.
[[nodiscard]] std::map<std::string, std::string> results_to_plots(const results& all);

}  // namespace hmm_p2p::bench
