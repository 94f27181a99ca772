// SPDX-License-Identifier: GPL-2.0
#include "doctor/report.hpp"

#include "doctor/path.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t status_width = 9;
constexpr std::size_t topic_width = 10;

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text) + std::string(width - std::min(width, text.size()), ' ');
}

/// Later lines are indented by the width of `lead`.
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

std::string row(std::string_view level, std::string_view topic, std::string_view text) {
  return paragraph("  " + padded(level, status_width) + padded(topic, topic_width), text);
}

std::string list(const findings& evidence, const std::string& said_later = {}) {
  std::string text;
  for (const finding& item : evidence) {
    text += row(to_string(item.level), item.topic, item.text);
    if (!item.advice.empty() && !contains(said_later, item.advice)) {
      text += row("", "", "-> " + item.advice);
    }
  }
  return text;
}

/// Sections with the same body are printed once, under all their titles.
class sections {
 public:
  void add(const std::string& title, const std::string& body) {
    const auto [entry, is_new] = positions_.try_emplace(body, titles_.size());
    if (is_new) titles_.emplace_back("", &entry->first);
    titles_[entry->second].first += printable(title, '?') + "\n";
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [titles, body] : titles_) all += titles + *body + "\n";
    return all;
  }

 private:
  std::map<std::string, std::size_t> positions_;
  std::vector<std::pair<std::string, const std::string*>> titles_;
};

std::string title_of(const std::string& kind, const device_report& device) {
  const bool adds_address = !device.address.empty() && device.address != device.name;
  return kind + " " + device.name + (adds_address ? " at " + device.address : "") +
         (device.model.empty() ? "" : " (" + device.model + ")");
}

std::string table_of(const diagnosis& report) {
  table rows{{"GPU", "NIC", "distance", "verdict"}};
  for (const pair_report& pair : report.pairs) {
    const std::string directions = join(pair.broken_directions, ", ");
    rows.push_back({printable(report.gpus[pair.gpu].name, '?'),
                    printable(report.nics[pair.nic].name, '?'), std::string(to_string(pair.length)),
                    std::string(to_string(pair.result)) +
                        (directions.empty() ? "" : " (" + directions + ")")});
  }
  return align(rows, std::vector<column>(rows.front().size(), {flush::left}));
}

}  // namespace

std::string to_text(const diagnosis& report) {
  constexpr std::array origins{"examined live", "from hwloc XML", "from lspci",
                               "from nvidia-smi topo -m"};
  sections all;
  all.add(std::string("Machine, ") + origins.at(static_cast<std::size_t>(report.origin)),
          list(report.evidence));
  for (const device_report& gpu : report.gpus) all.add(title_of("GPU", gpu), list(gpu.evidence));
  for (const device_report& nic : report.nics) all.add(title_of("NIC", nic), list(nic.evidence));
  for (const pair_report& pair : report.pairs) {
    all.add("Pair " + report.gpus[pair.gpu].name + " and " + report.nics[pair.nic].name + ": " +
                std::string(to_string(pair.length)),
            list(pair.evidence, pair.fix) + row("verdict", to_string(pair.result), pair.reason) +
                (pair.fix.empty() ? "" : row("fix", "", pair.fix)));
  }
  return all.text() + (report.pairs.empty() ? paragraph("", report.message) : table_of(report));
}

}  // namespace hmm_p2p::doctor
