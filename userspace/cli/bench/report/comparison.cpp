// SPDX-License-Identifier: GPL-2.0
#include "bench/report/comparison.hpp"

#include "support/text.hpp"

namespace hmm_p2p::bench {

std::string transfer_text(const workload& work) {
  std::string text = to_string(work.op) + ", " + size_text(work.bytes);
  if (!work.is_latency()) text += ", -t " + std::to_string(work.depth);
  return work.depth == default_depth ? text + " (the default)" : text;
}

std::string median_text(const result& one) {
  return one.stalls() ? "stalls" : figure_text(one.average().median);
}

std::string speed_up_text(const result& ours, const result& other) {
  if (ours.stalls()) return other.stalls() ? "both stall" : "it stalls";
  if (other.stalls()) return "baseline stalls";
  double numerator = ours.average().median;
  double denominator = other.average().median;
  if (ours.work.is_latency()) std::swap(numerator, denominator);
  return denominator > 0 ? figure_text(numerator / denominator) + "x" : "-";
}

bool wins_every_round(const result& ours, const result& other) {
  return ours.work.is_latency() ? ours.average().highest < other.average().lowest
                                : ours.average().lowest > other.average().highest;
}

}  // namespace hmm_p2p::bench
