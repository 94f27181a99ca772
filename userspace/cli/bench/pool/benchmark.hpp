// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/job.hpp"
#include "bench/pool/settings.hpp"

#include <set>

namespace hmm_p2p::bench::pool {

struct options {
  settings wanted{};
  std::set<workload> workloads{every_workload.begin(), every_workload.end()};
  std::set<mode> modes{every_mode.begin(), every_mode.end()};
  bool json = false;
};

/// Runs the trials and prints their counts. False if one met a wrong byte or broke off, or if none
/// could run. Throws std::invalid_argument for sizes that do not fit.
[[nodiscard]] bool run_trials(device_choice devices, const options& chosen);

}  // namespace hmm_p2p::bench::pool
