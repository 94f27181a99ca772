// SPDX-License-Identifier: GPL-2.0
#include "status/report.hpp"

#include "support/size.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace hmm_p2p::status {
namespace {

using json = nlohmann::ordered_json;

constexpr int json_version = 1;
constexpr std::size_t line_width = 80;

/// A process chooses its own name, and beyond ASCII there are more characters that steer a
/// terminal.
std::string plain(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c > 0x7f; }, '?');
  return printable(std::move(text), '?');
}

std::vector<std::string> names_of(const std::vector<reason>& reasons) {
  std::vector<std::string> names;
  names.reserve(reasons.size());
  for (const reason each : reasons) names.emplace_back(describe(each).name);
  return names;
}

std::optional<std::uint64_t> pages_migrated(const region& facts) {
  if (facts.p2p.empty()) return std::nullopt;
  return total(migrated_since({}, facts.counts));
}

std::vector<std::string> row_of(const judged_region& judged) {
  const region& facts = judged.facts;
  const auto cell = [](std::optional<std::uint64_t> pages) {
    return pages ? count_text(pages) : "-";
  };
  const auto label = [](const std::string& text) { return text.empty() ? "-" : plain(text); };
  return {facts.pid ? std::to_string(*facts.pid) : "-",
          label(facts.process),
          label(facts.nic),
          std::to_string(facts.number),
          facts.odp == "implicit" ? "implicit" : rounded_size_text(facts.length),
          cell(facts.count("peer_pages")),
          cell(facts.count("ram_pages")),
          cell(pages_migrated(facts)),
          std::string(to_string(judged.result)),
          join(names_of(judged.reasons), ",")};
}

std::string paragraph(std::string_view text) {
  std::string lines;
  std::string line = " ";
  for (const std::string_view word : split(text, " ")) {
    if (line.size() + 1 + word.size() > line_width) lines += std::exchange(line, " ") + '\n';
    line.append(" ").append(word);
  }
  return lines + line + '\n';
}

template <typename Value>
json value_or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json();
}

json text_or_null(std::string_view text) { return text.empty() ? json() : json(text); }

json object_of(const judged_region& judged) {
  const region& facts = judged.facts;
  std::vector<std::string> explanations;
  std::vector<std::string> advice;
  for (const reason each : judged.reasons) {
    explanations.emplace_back(describe(each).explanation);
    if (!describe(each).advice.empty()) advice.emplace_back(describe(each).advice);
  }
  json migrated = facts.p2p.empty() ? json() : json::object();
  for (const auto& [cause, pages] : migrated_since({}, facts.counts)) {
    migrated[std::string(describe(cause).name)] = pages;
  }
  return {
      {"pid", value_or_null(facts.pid)},
      {"process", text_or_null(facts.process)},
      {"nic", facts.nic},
      {"mrn", facts.number},
      {"length", facts.odp == "implicit" ? json() : json(facts.length)},
      {"memory", text_or_null(facts.memory.empty() && !facts.odp.empty() ? "odp" : facts.memory)},
      {"odp", text_or_null(facts.odp)},
      {"p2p", text_or_null(facts.p2p)},
      {"verdict", to_string(judged.result)},
      {"reason", describe(judged.reasons.front()).name},
      {"reasons", names_of(judged.reasons)},
      {"explanation", join(explanations, " ")},
      {"advice", text_or_null(join(advice, " "))},
      {"note", text_or_null(judged.note)},
      {"peer_pages", value_or_null(facts.count("peer_pages"))},
      {"ram_pages", value_or_null(facts.count("ram_pages"))},
      {"peer_pages_mapped", value_or_null(facts.count("peer_pages_mapped"))},
      {"ram_pages_mapped", value_or_null(facts.count("ram_pages_mapped"))},
      {"migrated", migrated}};
}

}  // namespace

std::string to_text(const std::vector<judged_region>& regions) {
  if (regions.empty()) return "No memory region is registered.\n";
  table rows{{"PID", "process", "NIC", "mrn", "size", "on GPU", "in RAM", "migrated", "verdict",
              "reason"}};
  std::string notes;
  std::set<reason> reasons;
  for (const judged_region& judged : regions) {
    rows.push_back(row_of(judged));
    reasons.insert(judged.reasons.begin(), judged.reasons.end());
    if (judged.note.empty()) continue;
    notes += "\n" + plain(judged.facts.nic) + " mrn " + std::to_string(judged.facts.number) + "\n" +
             paragraph(judged.note + ".");
  }

  std::vector<column> columns(rows.front().size());
  for (const std::size_t of_words : {1, 2, 8, 9}) columns.at(of_words).side = flush::left;
  std::string text = align(rows, columns) +
                     "\nCounts are pages: mapped in the NIC now, and migrated since "
                     "registration.\n" +
                     notes;
  for (const reason each : reasons) {
    const reason_text words = describe(each);
    text.append("\n").append(words.name).append("\n").append(paragraph(words.explanation));
    if (!words.advice.empty()) text += paragraph(words.advice);
  }
  return text;
}

std::string to_json(const std::vector<judged_region>& regions) {
  json list = json::array();
  for (const judged_region& judged : regions) list.push_back(object_of(judged));
  const json document{{"version", json_version}, {"regions", list}};
  return document.dump(-1, ' ', true, json::error_handler_t::replace) + "\n";
}

}  // namespace hmm_p2p::status
