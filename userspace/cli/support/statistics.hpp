// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace hmm_p2p::inline support {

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

struct estimate {
  double low;
  double mean;
  double high;
};

/// The geometric mean of `over[i] / under[i]`, within its 95% confidence interval. Empty if there
/// are under 10 pairs, or a value in them is not positive.
[[nodiscard]] inline std::optional<estimate> paired_ratio(const std::vector<double>& over,
                                                          const std::vector<double>& under) {
  constexpr std::size_t fewest_pairs = 10;
  std::vector<double> logs(std::min(over.size(), under.size()));
  if (logs.size() < fewest_pairs) return std::nullopt;
  const auto pairs = static_cast<double>(logs.size());
  double mean = 0;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (over[i] <= 0 || under[i] <= 0) return std::nullopt;
    logs[i] = std::log(over[i] / under[i]);
    mean += logs[i] / pairs;
  }
  double variance = 0;
  for (const double value : logs) variance += (value - mean) * (value - mean) / (pairs - 1);
  const double students_t = 1.96 + 2.4 / (pairs - 2);  // within 0.01 from 10 pairs up
  const double margin = students_t * std::sqrt(variance / pairs);
  return estimate{std::exp(mean - margin), std::exp(mean), std::exp(mean + margin)};
}

}  // namespace hmm_p2p::inline support
