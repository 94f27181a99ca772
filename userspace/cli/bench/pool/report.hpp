// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/results.hpp"
#include "bench/pool/trial.hpp"

namespace hmm_p2p::bench::pool {

struct outcome {
  workload work;
  mode way;
  std::uint64_t reserved_bytes = 0;
  std::optional<trial_counts> counts{};  ///< if it ran to its end
  std::string reason{};                  ///< why it did not
  bool failed = false;                   ///< it began, and then broke off
};

struct report {
  host_info host;
  settings given;
  bool complete = false;
  std::vector<outcome> outcomes{};
};

/// Empty unless a trial used RAM where its workload gave it no cause to.
[[nodiscard]] std::string fallback_warning(const outcome& one);

[[nodiscard]] std::string to_json_text(const report& all);
[[nodiscard]] std::string to_table(const report& all);

}  // namespace hmm_p2p::bench::pool
