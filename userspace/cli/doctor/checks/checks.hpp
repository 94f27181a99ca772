// SPDX-License-Identifier: GPL-2.0
// What the facts mean. Each check looks at one thing, and none decides a verdict.
#pragma once

#include "doctor/checks/finding.hpp"
#include "doctor/path.hpp"

namespace hmm_p2p::doctor {

[[nodiscard]] findings check_machine(const machine& facts);
[[nodiscard]] findings check_gpu(const machine& facts, const gpu_facts& gpu);
[[nodiscard]] findings check_nic(const machine& facts, const nic_facts& nic);
[[nodiscard]] findings check_path(const machine& facts, const pair_facts& pair, const path& way);
/// ACS at every port, for a source without a pair and so without a path.
[[nodiscard]] findings check_ports(const machine& facts);

}  // namespace hmm_p2p::doctor
