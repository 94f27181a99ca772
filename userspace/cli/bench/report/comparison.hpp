// SPDX-License-Identifier: GPL-2.0
// The words for one result, and for one result against another, that all tables share.
#pragma once

#include "bench/model/results.hpp"

namespace hmm_p2p::bench {

/// "ib_write_bw, 64 KiB, -t 1"
[[nodiscard]] std::string transfer_text(const workload& work);
/// The median over rounds, or "stalls".
[[nodiscard]] std::string median_text(const result& one);
/// "11.2x", or which of the two stalls.
[[nodiscard]] std::string speed_up_text(const result& ours, const result& other);
/// Whether every round of `ours` was better than every round of `other`.
[[nodiscard]] bool wins_every_round(const result& ours, const result& other);

}  // namespace hmm_p2p::bench
