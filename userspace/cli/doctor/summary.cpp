// SPDX-License-Identifier: GPL-2.0
#include "doctor/summary.hpp"

#include "doctor/layout.hpp"
#include "doctor/path.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace hmm_p2p::doctor {
namespace {

using pair_list = std::span<const pair_report* const>;

constexpr std::size_t most_names = 2;
constexpr std::size_t most_remarks = 6;

/// Tells the first of each kind of finding or verdict, and counts the others that are like it.
class remarks {
 public:
  /// Those with equal `kind` are alike. A greater `weight` comes first.
  void add(int weight, const std::string& kind, const std::string& subject, std::string_view level,
           std::string_view topic, const std::string& text, const std::string& advice) {
    const auto [entry, is_new] = positions_.try_emplace(kind + "\n" + advice, all_.size());
    if (is_new)
      all_.push_back({weight, std::string(level), std::string(topic), subject, text, advice});
    else
      ++all_[entry->second].others;
  }

  void add_problems(const std::string& subject, const findings& evidence) {
    for (const finding& item : evidence) {
      if (item.level < status::warning && item.topic != "file") continue;
      const std::string_view level = to_string(item.level);
      add(static_cast<int>(item.level), item.topic + std::string(level), subject, level, item.topic,
          item.text, item.advice);
    }
  }

  /// Leaves out the advice that is in `said`, and adds its own to that.
  [[nodiscard]] std::string text(std::string& said, const std::string& advice_level) const {
    std::vector<remark> order = all_;
    std::ranges::stable_sort(order, std::greater(), &remark::weight);
    std::string rows;
    for (const remark& item : std::span(order).first(std::min(order.size(), most_remarks))) {
      const std::string others =
          item.others == 0 ? "" : ", and " + count_text(item.others) + " more like it";
      rows +=
          finding_row(item.level, item.topic,
                      item.subject.empty() ? item.text : item.subject + others + ": " + item.text);
      if (item.advice.empty() || contains(said, item.advice)) continue;
      rows += finding_row(advice_level, "", (advice_level.empty() ? "-> " : "") + item.advice);
      said += item.advice;
    }
    if (order.size() > most_remarks) {
      rows += finding_row("", "", "and " + count_text(order.size() - most_remarks) + " more");
    }
    return rows;
  }

 private:
  struct remark {
    int weight;
    std::string level;
    std::string topic;
    std::string subject;
    std::string text;
    std::string advice;
    std::size_t others = 0;
  };

  std::map<std::string, std::size_t> positions_;
  std::vector<remark> all_;
};

std::string nic_names(const diagnosis& report, pair_list pairs) {
  std::vector<std::string> names;
  for (const pair_report* pair : pairs.first(std::min(pairs.size(), most_names))) {
    names.push_back(printable(report.nics[pair->nic].name, '?'));
  }
  if (pairs.size() > most_names) names.push_back(count_text(pairs.size() - most_names) + " more");
  return join(names, ", ");
}

/// "3 unknown, 28 migrates"
std::string verdict_counts(pair_list pairs) {
  std::map<verdict, std::size_t> counts;
  for (const pair_report* pair : pairs) ++counts[pair->result];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [result, count] : counts) {
    parts.push_back(count_text(count) + " " + std::string(to_string(result)));
  }
  return join(parts, ", ");
}

std::string explain(const diagnosis& report, pair_list pairs) {
  remarks problems;
  remarks verdicts;
  problems.add_problems("", report.evidence);
  std::set<const device_report*> seen;
  for (const pair_report* pair : pairs) {
    for (const device_report* end : {&report.gpus[pair->gpu], &report.nics[pair->nic]}) {
      if (seen.insert(end).second) problems.add_problems(end->name, end->evidence);
    }
    problems.add_problems(name_of(report, *pair), pair->evidence);
    verdicts.add(static_cast<int>(pair->result), pair->reason, name_of(report, *pair), "verdict",
                 to_string(pair->result), pair->reason, pair->fix);
  }
  std::string said;
  const std::string conclusions = verdicts.text(said, "fix");
  return problems.text(said, "") + conclusions;
}

}  // namespace

std::string summarise(const diagnosis& report) {
  const std::vector<const pair_report*> order = ranked(report);
  table rows{{"GPU", "best NICs", "distance", "verdict", "other NICs"}};
  std::vector<const pair_report*> explained;
  for (auto first = order.begin(); first != order.end();) {
    const pair_report& best = **first;
    const auto end =
        std::find_if(first, order.end(), [&](auto* pair) { return pair->gpu != best.gpu; });
    const auto worse =
        std::find_if(first, end, [&](auto* pair) { return pair->rank != best.rank; });
    rows.push_back({printable(report.gpus[best.gpu].name, '?'), nic_names(report, {first, worse}),
                    std::string(to_string(best.length)), verdict_text(best),
                    verdict_counts({worse, end})});
    explained.insert(explained.end(), first, worse);
    std::copy_if(worse, end, std::back_inserter(explained),
                 [](const pair_report* pair) { return pair->result == verdict::broken; });
    first = end;
  }
  return machine_title(report) + "\n\n" +
         align(rows, std::vector<column>(rows.front().size(), {flush::left})) +
         "\nThe best pairs, and any that are broken\n" + explain(report, explained) + "\n" +
         paragraph("", "This sums up " + count_text(order.size()) +
                           " pairs. --gpu NAME or --nic NAME shows one device's in full, and --all "
                           "shows every pair.");
}

}  // namespace hmm_p2p::doctor
