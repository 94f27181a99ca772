// SPDX-License-Identifier: GPL-2.0
#include "doctor/report.hpp"

#include "doctor/layout.hpp"
#include "doctor/path.hpp"
#include "doctor/summary.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <compare>
#include <set>

namespace hmm_p2p::doctor {
namespace {

/// Longer advice is printed once, and later sections refer to it.
constexpr std::size_t longest_repeated_advice = 200;

struct section_row {
  std::string level;
  std::string topic;
  std::string text;
  bool is_advice = false;

  auto operator<=>(const section_row&) const = default;
};

using section_body = std::vector<section_row>;

section_body rows_of(const findings& evidence, const std::string& said_later = {}) {
  section_body rows;
  for (const finding& item : evidence) {
    rows.push_back({std::string(to_string(item.level)), item.topic, item.text});
    if (!item.advice.empty() && !contains(said_later, item.advice)) {
      rows.push_back({"", "", item.advice, true});
    }
  }
  return rows;
}

/// Sections with the same body are printed once, under all their titles.
class sections {
 public:
  void add(const std::string& title, section_body body) {
    const auto [entry, is_new] = positions_.try_emplace(std::move(body), titles_.size());
    if (is_new) titles_.emplace_back("", &entry->first);
    titles_[entry->second].first += printable(title, '?') + "\n";
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    std::map<std::string_view, std::string_view> first_said_under;
    for (const auto& [titles, body] : titles_) {
      all += titles;
      for (const section_row& row : *body) {
        std::string said = row.text;
        if (row.is_advice && said.size() > longest_repeated_advice) {
          const auto [first, is_new] = first_said_under.try_emplace(
              row.text, std::string_view(titles).substr(0, titles.find('\n')));
          if (!is_new) said = "as above, under \"" + std::string(first->second) + "\"";
        }
        all += finding_row(row.level, row.topic, row.level.empty() ? "-> " + said : said);
      }
      all += '\n';
    }
    return all;
  }

 private:
  std::map<section_body, std::size_t> positions_;
  std::vector<std::pair<std::string, const section_body*>> titles_;
};

std::string title_of(const std::string& kind, const device_report& device) {
  const bool adds_address = !device.address.empty() && device.address != device.name;
  return kind + " " + device.name + (adds_address ? " at " + device.address : "") +
         (device.model.empty() ? "" : " (" + device.model + ")");
}

/// Leaves out those that the choice of pairs has left without one.
void add_devices(sections& all, const diagnosis& report, const std::string& kind,
                 const std::vector<device_report>& devices, std::size_t pair_report::* end) {
  std::set<std::size_t> paired;
  for (const pair_report& pair : report.pairs) paired.insert(pair.*end);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (paired.empty() || paired.contains(index)) {
      all.add(title_of(kind, devices[index]), rows_of(devices[index].evidence));
    }
  }
}

}  // namespace

std::string to_text(const diagnosis& report, bool every_pair) {
  if (!every_pair && report.pairs.size() > most_pairs_in_full) return summarise(report);
  sections all;
  all.add(machine_title(report), rows_of(report.evidence));
  add_devices(all, report, "GPU", report.gpus, &pair_report::gpu);
  add_devices(all, report, "NIC", report.nics, &pair_report::nic);
  if (report.pairs.empty()) return all.text() + paragraph("", report.message);

  table verdicts{{"GPU", "NIC", "distance", "verdict"}};
  for (const pair_report* pair : ranked(report)) {
    const std::string length(to_string(pair->length));
    section_body body = rows_of(pair->evidence, pair->fix);
    body.push_back({"verdict", std::string(to_string(pair->result)), pair->reason});
    if (!pair->fix.empty()) body.push_back({"fix", "", pair->fix, true});
    all.add("Pair " + name_of(report, *pair) + ": " + length, std::move(body));
    verdicts.push_back({printable(report.gpus[pair->gpu].name, '?'),
                        printable(report.nics[pair->nic].name, '?'), length, verdict_text(*pair)});
  }
  return all.text() + align(verdicts, std::vector<column>(verdicts.front().size(), {flush::left}));
}

}  // namespace hmm_p2p::doctor
