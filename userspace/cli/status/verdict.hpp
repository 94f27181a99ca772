// SPDX-License-Identifier: GPL-2.0
// A verdict is about the present: what the NIC has mapped now, and what it has mapped or migrated
// since the previous sample. The cumulative counts only supply the reason, since a region that once
// migrated may be direct now, and one that was direct may be in RAM.
#pragma once

#include "status/reason.hpp"
#include "status/region.hpp"

#include <vector>

namespace hmm_p2p::status {

enum class verdict { direct, partly, ram, unknown };

[[nodiscard]] std::string_view to_string(verdict result);

using migrations = std::map<reason, std::uint64_t>;

/// The pages migrated for each cause after the counts were `earlier`. Zeros are left out.
[[nodiscard]] migrations migrated_since(const counters& earlier, const counters& now);
[[nodiscard]] std::uint64_t total(const migrations& pages);

struct judged_region {
  region facts;
  verdict result = verdict::unknown;
  std::vector<reason> reasons{};  ///< never empty; the weightiest comes first
  std::string note{};             ///< what the cumulative counts add, or cannot tell
};

/// Judges one sample after another, and remembers of each region what the next verdict needs.
class judge {
 public:
  [[nodiscard]] std::vector<judged_region> operator()(std::vector<region> sample);

  struct history {
    counters previous;
    /// From the last sample in which the region was direct. Migrations before that explain nothing.
    counters settled;
  };

 private:
  std::map<std::pair<std::string, std::uint32_t>, history> histories_;
};

/// Whether one sample leaves open if the region still migrates, as when a GPU keeps taking the
/// pages back.
[[nodiscard]] bool needs_second_sample(const judged_region& judged);

}  // namespace hmm_p2p::status
