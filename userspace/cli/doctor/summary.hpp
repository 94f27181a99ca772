// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

/// A screenful for a machine with many pairs: each GPU's best NICs, then what is amiss with those
/// pairs and with any broken one.
[[nodiscard]] std::string summarise(const diagnosis& report);

}  // namespace hmm_p2p::doctor
