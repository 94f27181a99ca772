// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace hmm_p2p::bench {

/// Interpolates between the two nearest values. `values` is not empty.
[[nodiscard]] inline double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const double below = std::floor(position);
  return std::lerp(values.at(static_cast<std::size_t>(below)),
                   values.at(static_cast<std::size_t>(std::ceil(position))), position - below);
}

[[nodiscard]] inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

struct spread {
  double lowest;
  double median;
  double highest;
};

[[nodiscard]] inline spread spread_of(const std::vector<double>& values) {
  return {quantile(values, 0), median(values), quantile(values, 1)};
}

}  // namespace hmm_p2p::bench
