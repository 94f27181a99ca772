// SPDX-License-Identifier: GPL-2.0
#include "doctor/layout.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t status_width = 9;
constexpr std::size_t topic_width = 10;

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text) + std::string(width - std::min(width, text.size()), ' ');
}

}  // namespace

std::string paragraph(const std::string& lead, std::string_view text) {
  const std::string safe = printable(std::string(text), '?');
  std::string done;
  std::string line = lead;
  for (const std::string_view word : split(safe, " ")) {
    if (line.size() > lead.size() && line.size() + 1 + word.size() > line_width) {
      done += line + "\n";
      line.assign(lead.size(), ' ');
    }
    line.append(line.size() > lead.size() ? " " : "").append(word);
  }
  return done + line + "\n";
}

std::string finding_row(std::string_view level, std::string_view topic, std::string_view text) {
  return paragraph("  " + padded(level, status_width) + padded(topic, topic_width), text);
}

std::string machine_title(const diagnosis& report) {
  return report.origin == source::live ? "Machine, examined live"
                                       : "Machine, from " + std::string(to_string(report.origin));
}

std::string name_of(const diagnosis& report, const pair_report& pair) {
  return printable(report.gpus[pair.gpu].name + " and " + report.nics[pair.nic].name, '?');
}

std::string verdict_text(const pair_report& pair) {
  const std::string directions = join(pair.broken_directions, ", ");
  return std::string(to_string(pair.result)) + (directions.empty() ? "" : " (" + directions + ")");
}

std::vector<const pair_report*> ranked(const diagnosis& report) {
  std::vector<const pair_report*> order;
  order.reserve(report.pairs.size());
  for (const pair_report& pair : report.pairs) order.push_back(&pair);
  std::ranges::stable_sort(
      order, {}, [](const pair_report* pair) { return std::pair(pair->gpu, pair->rank); });
  return order;
}

}  // namespace hmm_p2p::doctor
