// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/faults/fault_cost.hpp"
#include "bench/model/results.hpp"

namespace hmm_p2p::bench {

inline constexpr int results_version = 1;

[[nodiscard]] std::string results_to_json(const results& all);
[[nodiscard]] results results_from_json(const std::string& text);

[[nodiscard]] std::string fault_costs_to_json(const fault_costs& all);

}  // namespace hmm_p2p::bench
