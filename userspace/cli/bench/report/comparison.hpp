// SPDX-License-Identifier: GPL-2.0
// The words for one result, and for one result against another, that all tables share.
#pragma once

#include "bench/model/results.hpp"

namespace hmm_p2p::bench {

/// A mode that is this many times slower than another has all but stopped.
inline constexpr unsigned stalling_ratio = 1000;

/// "ib_write_bw, 64 KiB, -t 1"
[[nodiscard]] std::string transfer_text(const workload& work);
/// The median over rounds, or "stalls".
[[nodiscard]] std::string median_text(const result& one);
/// Whether it stalls, or is so much slower than `other` that chance decides the ratio.
[[nodiscard]] bool stalls_beside(const result& one, const result& other);
/// "11.2x", or which of the two stalls.
[[nodiscard]] std::string speed_up_text(const result& ours, const result& other);
/// Whether every round of `ours` was better than every round of `other`.
[[nodiscard]] bool wins_every_round(const result& ours, const result& other);

}  // namespace hmm_p2p::bench
