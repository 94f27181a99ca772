// SPDX-License-Identifier: GPL-2.0
#include "bench/report/curve.hpp"

#include "bench/report/comparison.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace hmm_p2p::bench {
namespace {

struct curve_point {
  const result* direct;
  const result* migrating;
};

std::string rate_name(const curve_point& point) {
  const run::touch_rate rate = point.direct->work.touch;
  if (rate == run::touch_once) return "once";
  return rate == run::touch_infinite ? "throughout" : count_text(rate.passes_per_second) + "/s";
}

// Rounds differ by several times, so a ratio of medians alone would call noise a gain.
std::string where_it_pays(const std::vector<curve_point>& points) {
  std::vector<std::string> ahead;
  std::vector<std::string> others;
  for (const curve_point& point : points) {
    (wins_every_round(*point.direct, *point.migrating) ? ahead : others)
        .push_back(rate_name(point));
  }
  std::string text;
  if (!ahead.empty())
    text += "  odp-p2p's worst round beat odp-migrate's best at: " + join(ahead, ", ") + ".\n";
  if (!others.empty()) text += "  The series shows no clear gain at: " + join(others, ", ") + ".\n";
  return text;
}

std::string curve_table(const std::vector<curve_point>& points, const std::string& mark) {
  table rows;
  const auto row = [&](const std::string& label, const auto& cell) {
    auto& cells = rows.emplace_back(1, "  " + label);
    for (const curve_point& point : points) cells.push_back(cell(point));
  };
  const auto both = [&](const std::string& label, const auto& cell) {
    rows.push_back({"  " + label});
    row("  odp-p2p", [&](const curve_point& point) { return cell(*point.direct); });
    row("  odp-migrate", [&](const curve_point& point) { return cell(*point.migrating); });
  };
  const workload& work = points.front().direct->work;
  row("the GPU touches the buffers", rate_name);
  both("pages migrated to RAM",
       [](const result& r) { return count_text(r.total().pages_migrated); });
  both("NIC faults", [](const result& r) { return count_text(r.total().nic_faults); });
  both((work.is_latency() ? "average " : "") + work.unit() + mark, median_text);
  row("speed-up" + mark,
      [](const curve_point& point) { return speed_up_text(*point.direct, *point.migrating); });
  return "\n" + transfer_text(work) + ", by how busy the GPU is\n" + align(rows) +
         where_it_pays(points);
}

}  // namespace

std::string curves_to_table(const std::vector<group>& groups, const std::string& mark) {
  std::map<workload::transfer, std::vector<curve_point>> curves;
  for (const group& members : groups) {
    if (members.size() > 1 && members[1]->work.mode == memory_mode::odp_migrate) {
      curves[members[0]->work.its_transfer()].push_back({members[0], members[1]});
    }
  }
  std::string text;
  for (auto& [transfer, points] : curves) {
    std::ranges::sort(points, {},
                      [](const curve_point& point) { return point.direct->work.touch; });
    if (points.size() > 1) text += curve_table(points, mark);
  }
  return text;
}

}  // namespace hmm_p2p::bench
