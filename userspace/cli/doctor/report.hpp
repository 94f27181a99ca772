// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

/// For a terminal: the evidence, then a table of the verdicts.
[[nodiscard]] std::string to_text(const diagnosis& report);

}  // namespace hmm_p2p::doctor
