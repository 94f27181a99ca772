// SPDX-License-Identifier: GPL-2.0
#include "bench/report/table.hpp"

#include "bench/report/comparison.hpp"
#include "bench/report/curve.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <functional>

namespace hmm_p2p::bench {
namespace {

std::string figure_or_dash(std::optional<double> value) {
  return value ? figure_text(*value) : "-";
}

std::string heading(const workload& work) {
  return transfer_text(work) + (work.uses_gpu() ? ", " + touch_text(work.touch) : "");
}

std::optional<estimate> paired_lead(const result& ours, const result& other) {
  if (ours.stalled_rounds() + other.stalled_rounds() > 0) return std::nullopt;
  if (stalls_beside(ours, other) || stalls_beside(other, ours)) return std::nullopt;
  return ours.work.is_latency() ? paired_ratio(other.averages(), ours.averages())
                                : paired_ratio(ours.averages(), other.averages());
}

std::string estimate_text(const std::optional<estimate>& ratio) {
  if (!ratio) return "-";
  return figure_text(ratio->mean) + "x (" + figure_text(ratio->low) + " to " +
         figure_text(ratio->high) + ")";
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
  const auto row_if_any = [&](const std::string& label, const auto& count_of) {
    if (std::ranges::any_of(members, [&](const result* r) { return count(count_of(*r)) > 0U; })) {
      row(label, [&](const result& r) { return count_text(count_of(r)); });
    }
  };
  row_if_any("  that completed no message", [](const result& r) { return r.stalled_rounds(); });
  row_if_any("runs aborted and repeated", [](const result& r) { return r.repeated().aborted; });
  row_if_any("runs repeated for a bad clock",
             [](const result& r) { return r.repeated().uncalibrated; });
  row("GPU passes/s" + mark,
      [](const result& r) { return r.work.uses_gpu() ? figure_text(r.gpu_passes_per_s()) : "-"; });
  row((first.work.is_latency() ? "average " : "") + unit + mark, median_text);
  row("  lowest round", [](const result& r) { return figure_text(r.average().lowest); });
  row("  highest round", [](const result& r) { return figure_text(r.average().highest); });
  if (first.work.is_latency()) {
    row("median " + unit + mark,
        [](const result& r) { return figure_or_dash(r.median_of(&timing::typical)); });
    row("p99 " + unit + mark,
        [](const result& r) { return figure_or_dash(r.median_of(&timing::p99)); });
  }
  if (first.work.mode == memory_mode::odp_p2p && members.size() > 1) {
    const auto is_compared = [&](const result& r) {
      return &r != &first && (mark.empty() || r.work.mode != memory_mode::staged);
    };
    row("odp-p2p's speed-up" + mark,
        [&](const result& r) { return is_compared(r) ? speed_up_text(first, r) : "-"; });
    const auto interval = [&](const result& r) {
      return is_compared(r) ? paired_lead(first, r) : std::nullopt;
    };
    if (std::ranges::any_of(members, [&](const result* r) { return interval(*r).has_value(); })) {
      row("  round by round (95% interval)",
          [&](const result& r) { return estimate_text(interval(r)); });
    }
  }
  return "\n" + heading(first.work) + "\n" + align(rows);
}

bool has_a_stall(const group& members) {
  const result& first = *members.front();
  return std::ranges::any_of(members, [&](const result* member) {
    return stalls_beside(*member, first) || stalls_beside(first, *member);
  });
}

std::string notes(const results& all, const std::vector<group>& groups) {
  const auto has = [&](memory_mode mode) {
    return std::ranges::any_of(all.measured, [&](const result& r) { return r.work.mode == mode; });
  };
  std::string text =
      "Counts are totals over both ends and all rounds. Rates and times are medians over rounds "
      "of " +
      std::to_string(all.seconds) + " s.\n";
  if (has(memory_mode::odp_p2p) && has(memory_mode::odp_migrate)) {
    text += "odp-migrate is the same kernel with odp_p2p off, so it has the series' fixes.\n";
  }
  if (std::ranges::any_of(all.measured, &result::stalled_rounds)) {
    text += "A round that completed no message counts as 0 MiB/s, or its length as its latency.\n";
  }
  if (std::ranges::any_of(groups, has_a_stall)) {
    text += "A mode stalls if half of its rounds or more completed no message, or if it is " +
            count_text(stalling_ratio) + " times\nslower than the mode that it is compared with.\n";
  }
  if (all.emulated()) {
    text +=
        "The devices are emulated, and times do not carry over to hardware. Of a count that a\n"
        "race decides, only zero against non-zero does.\n";
  }
  if (all.emulated() && has(memory_mode::staged)) {
    text += "staged has no speed-up here: its copies are emulated, and the NIC's are not.\n";
  }
  return text;
}

}  // namespace

std::string results_to_table(const results& all) {
  std::string text;
  for (const host_info& host : all.hosts) {
    text += printable("Linux " + host.kernel + ", " + std::to_string(host.cpus) + " CPUs, NIC " +
                      host.nic + ", GPU " + host.gpu) +
            "\n";
  }
  const std::string mark = emulation_mark(all.hosts);
  const std::vector<group> groups = all.groups();
  for (const group& members : groups) text += block(members, mark);
  text += curves_to_table(groups, mark) + "\n" + notes(all, groups);
  for (const auto& [mode, reason] : all.skipped) {
    text += "Skipped " + to_string(mode) + ": " + printable(reason) + "\n";
  }
  for (const failure& failed : all.failures) {
    const std::uint64_t lost = failed.attempts.total();
    text += "FAILED " + failed.work.to_string() +
            (lost > 1 ? " in " + count_text(lost) + " runs" : "") + ": " +
            printable(failed.reason) + "\n";
  }
  if (!all.complete) text += "The benchmark was stopped before its end.\n";
  return text;
}

}  // namespace hmm_p2p::bench
