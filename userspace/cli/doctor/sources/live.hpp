// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

/// Everything about this machine but the probes. It only reads.
[[nodiscard]] machine examine_this_machine();

}  // namespace hmm_p2p::doctor
