// SPDX-License-Identifier: GPL-2.0
#include "bench/report/table.hpp"

#include "support/table.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <functional>

namespace hmm_p2p::bench {
namespace {

using group = std::vector<const result*>;

std::string figure_or_dash(std::optional<double> value) {
  return value ? figure_text(*value) : "-";
}

std::string heading(const workload& work) {
  std::string text = to_string(work.op) + ", " + size_text(work.bytes);
  if (!work.is_latency()) text += ", -t " + std::to_string(work.depth);
  if (work.depth == default_depth) text += " (the default)";
  return work.uses_gpu() ? text + ", " + touch_text(work.touch) : text;
}

std::string lead_over(const result& ours, const result& other) {
  double numerator = ours.average().median;
  double denominator = other.average().median;
  if (ours.work.is_latency()) std::swap(numerator, denominator);
  if (&ours == &other) return "-";
  return denominator > 0 ? figure_text(numerator / denominator) + "x" : "unbounded";
}

std::optional<estimate> paired_lead(const result& ours, const result& other) {
  if (&ours == &other) return std::nullopt;
  return ours.work.is_latency() ? paired_ratio(other.averages(), ours.averages())
                                : paired_ratio(ours.averages(), other.averages());
}

std::string estimate_text(const std::optional<estimate>& ratio) {
  if (!ratio) return "-";
  return figure_text(ratio->mean) + "x (" + figure_text(ratio->low) + " to " +
         figure_text(ratio->high) + ")";
}

bool has_stalled_run(const group& members) {
  return std::ranges::any_of(members, [](const result* member) {
    return std::ranges::any_of(member->samples,
                               [](const sample& run) { return run.time.messages == 0; });
  });
}

std::string block(const group& members, const std::string& mark) {
  table rows;
  const auto row = [&](const std::string& label,
                       const std::function<std::string(const result&)>& cell) {
    auto& cells = rows.emplace_back(1, "  " + label);
    for (const result* member : members) cells.push_back(cell(*member));
  };
  const result& first = *members.front();
  const std::string unit = first.work.unit();

  row("", [](const result& r) { return to_string(r.work.mode); });
  row("pages migrated to RAM",
      [](const result& r) { return count_text(r.total().pages_migrated); });
  row("NIC faults", [](const result& r) { return count_text(r.total().nic_faults); });
  row("payload bytes through RAM",
      [](const result& r) { return count_text(r.total().payload_bytes_through_ram); });
  row("pages on the GPU at the end", [](const result& r) {
    const tally total = r.total();
    return total.pages == 0 ? "-" : count_text(total.pages_on_gpu) + "/" + count_text(total.pages);
  });
  row("messages", [](const result& r) { return count_text(r.messages()); });
  row("rounds", [](const result& r) { return count_text(r.samples.size()); });
  if (std::ranges::any_of(members, &result::aborted_runs)) {
    row("runs aborted and repeated", [](const result& r) { return count_text(r.aborted_runs()); });
  }
  row("GPU passes/s" + mark,
      [](const result& r) { return r.work.uses_gpu() ? figure_text(r.gpu_passes_per_s()) : "-"; });
  row((first.work.is_latency() ? "average " : "") + unit + mark,
      [](const result& r) { return figure_text(r.average().median); });
  row("  lowest round", [](const result& r) { return figure_text(r.average().lowest); });
  row("  highest round", [](const result& r) { return figure_text(r.average().highest); });
  if (first.work.is_latency()) {
    row("median " + unit + mark,
        [](const result& r) { return figure_or_dash(r.median_of(&timing::typical)); });
    row("p99 " + unit + mark,
        [](const result& r) { return figure_or_dash(r.median_of(&timing::p99)); });
  }
  if (first.work.mode == memory_mode::odp_p2p && members.size() > 1) {
    row("odp-p2p's speed-up" + mark, [&](const result& r) { return lead_over(first, r); });
    if (std::ranges::any_of(members,
                            [&](const result* r) { return paired_lead(first, *r).has_value(); })) {
      row("  round by round (95% interval)",
          [&](const result& r) { return estimate_text(paired_lead(first, r)); });
    }
  }
  return "\n" + heading(first.work) + "\n" + align(rows);
}

}  // namespace

std::string results_to_table(const results& all) {
  std::string text;
  for (const host_info& host : all.hosts) {
    text += printable("Linux " + host.kernel + ", " + std::to_string(host.cpus) + " CPUs, NIC " +
                      host.nic + ", GPU " + host.gpu) +
            "\n";
  }
  for (const group& members : all.groups()) text += block(members, emulation_mark(all.hosts));
  text += "\nCounts are totals over both ends and all rounds. Rates and times are medians over " +
          std::string("rounds of ") + std::to_string(all.seconds) + " s.\n";
  if (std::ranges::any_of(all.groups(), has_stalled_run)) {
    text += "A run that completed no message counts as 0 MiB/s, or its length as its latency.\n";
  }
  if (all.emulated()) {
    text += "The devices are emulated: counts carry over to hardware, and times do not.\n";
  }
  for (const auto& [mode, reason] : all.skipped) {
    text += "Skipped " + to_string(mode) + ": " + printable(reason) + "\n";
  }
  for (const failure& failed : all.failures) {
    text += "FAILED " + failed.work.to_string() + ": " + printable(failed.reason) + "\n";
  }
  if (!all.complete) text += "The benchmark was stopped before its end.\n";
  return text;
}

}  // namespace hmm_p2p::bench
