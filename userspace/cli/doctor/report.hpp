// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

/// With more pairs than this, a report is a summary unless every pair is asked for.
inline constexpr std::size_t most_pairs_in_full = 8;

/// For a terminal: the evidence, then a table of the verdicts, with each GPU's best NICs first.
[[nodiscard]] std::string to_text(const diagnosis& report, bool every_pair = false);

}  // namespace hmm_p2p::doctor
