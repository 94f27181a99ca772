// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "status/verdict.hpp"

namespace hmm_p2p::status {

/// A row for each region, and then each reason once, with what to do.
[[nodiscard]] std::string to_text(const std::vector<judged_region>& regions);
/// One line.
[[nodiscard]] std::string to_json(const std::vector<judged_region>& regions);

}  // namespace hmm_p2p::status
