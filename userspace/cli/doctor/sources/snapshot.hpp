// SPDX-License-Identifier: GPL-2.0
// The doctor's JSON: the diagnosis, and under "machine" the facts from which it can be made again.
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

inline constexpr const char* snapshot_format = "hmm-p2p-doctor";

[[nodiscard]] std::string to_snapshot(const machine& facts, const diagnosis& report);
[[nodiscard]] machine parse_snapshot(std::string_view text);

}  // namespace hmm_p2p::doctor
