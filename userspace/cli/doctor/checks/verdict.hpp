// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

/// Sets the verdict, the reason and the fix of a pair, from all the evidence that bears on it.
void conclude(pair_report& pair, const machine& facts, const pair_facts& seen, findings evidence);

}  // namespace hmm_p2p::doctor
