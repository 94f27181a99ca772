// SPDX-License-Identifier: GPL-2.0
#include "bench/report/comparison.hpp"

#include "support/text.hpp"

namespace hmm_p2p::bench {
namespace {

std::optional<double> speed_up(const result& ours, const result& other) {
  double numerator = ours.average().median;
  double denominator = other.average().median;
  if (ours.work.is_latency()) std::swap(numerator, denominator);
  return denominator > 0 ? std::optional(numerator / denominator) : std::nullopt;
}

}  // namespace

std::string transfer_text(const workload& work) {
  std::string text = to_string(work.op) + ", " + size_text(work.bytes);
  if (!work.is_latency()) text += ", -t " + std::to_string(work.depth);
  return work.depth == default_depth ? text + " (the default)" : text;
}

std::string median_text(const result& one) {
  return one.stalls() ? "stalls" : figure_text(one.average().median);
}

bool stalls_beside(const result& one, const result& other) {
  return one.stalls() || (!other.stalls() && speed_up(other, one) >= stalling_ratio);
}

std::string speed_up_text(const result& ours, const result& other) {
  if (stalls_beside(ours, other)) return other.stalls() ? "both stall" : "it stalls";
  if (stalls_beside(other, ours)) return "baseline stalls";
  const std::optional<double> ratio = speed_up(ours, other);
  return ratio ? figure_text(*ratio) + "x" : "-";
}

bool wins_every_round(const result& ours, const result& other) {
  return ours.work.is_latency() ? ours.average().highest < other.average().lowest
                                : ours.average().lowest > other.average().highest;
}

}  // namespace hmm_p2p::bench
