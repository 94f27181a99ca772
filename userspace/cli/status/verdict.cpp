// SPDX-License-Identifier: GPL-2.0
#include "status/verdict.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace hmm_p2p::status {
namespace {

std::uint64_t rise(const counters& earlier, const counters& now, const std::string& name) {
  const auto value = [&](const counters& of) { return of.contains(name) ? of.at(name) : 0; };
  return value(now) - std::min(value(earlier), value(now));
}

std::vector<reason> by_weight(const migrations& pages) {
  std::vector<reason> order;
  for (const auto& [cause, count] : pages) order.push_back(cause);
  std::ranges::stable_sort(order, std::greater{}, [&](reason cause) { return pages.at(cause); });
  return order;
}

std::string migration_text(const migrations& pages) {
  std::vector<std::string> names;
  for (const reason cause : by_weight(pages)) names.emplace_back(describe(cause).name);
  return count_text(total(pages)) + " pages migrated earlier (" + join(names, ", ") + ")";
}

/// For a region whose counts decide nothing.
std::optional<std::pair<verdict, reason>> judge_by_kind(const region& facts) {
  const auto in_ram = [](reason why) { return std::pair(verdict::ram, why); };
  const auto unknown = [](reason why) { return std::pair(verdict::unknown, why); };
  if (facts.memory == "pinned") return in_ram(reason::pinned);
  if (facts.memory == "dmabuf") return unknown(reason::dmabuf);
  if (facts.memory == "device") return unknown(reason::device_memory);
  if (facts.odp.empty()) return unknown(facts.on_mlx5 ? reason::not_odp : reason::other_driver);
  if (!facts.count("peer_pages")) return in_ram(reason::no_series);
  if (facts.p2p == "hugetlb") return in_ram(reason::hugetlb);
  if (facts.p2p == "unsupported") return in_ram(reason::unsupported);
  if (facts.p2p != "on" && facts.p2p != "off") return unknown(reason::few_counts);
  return std::nullopt;
}

void explain_ram(judged_region& judged, const judge::history& past) {
  const counters& now = judged.facts.counts;
  const std::uint64_t ram_pages = judged.facts.count("ram_pages").value_or(0);
  const migrations recent = migrated_since(past.previous, now);
  migrations weights = migrated_since(past.settled, now);
  const std::uint64_t migrated = total(weights);
  if (ram_pages > migrated || migrated == 0) weights[reason::in_ram] = ram_pages - migrated;

  judged.reasons = by_weight(recent);
  for (const reason cause : by_weight(weights)) {
    if (!recent.contains(cause)) judged.reasons.push_back(cause);
  }
  const bool other_pages_were_mapped = rise(past.settled, now, "ram_pages_mapped") > migrated;
  if (recent.empty() && migrated > 0 && ram_pages > 0 && other_pages_were_mapped) {
    judged.note = migration_text(migrated_since(past.settled, now)) +
                  "; the counts cannot show whether they are the ones in RAM now";
  }
}

void judge_by_counts(judged_region& judged, const judge::history& past) {
  const region& facts = judged.facts;
  const auto uses = [&](const std::string& gauge) {
    return facts.count(gauge) > 0 || rise(past.previous, facts.counts, gauge + "_mapped") > 0;
  };
  const migrations ever = migrated_since({}, facts.counts);
  const bool uses_peer = uses("peer_pages");
  const bool uses_ram = uses("ram_pages") || !migrated_since(past.previous, facts.counts).empty();
  const bool only_ever_migrated = !ever.empty() && facts.count("peer_pages_mapped") == 0;

  if (uses_ram || only_ever_migrated) {
    judged.result = uses_peer ? verdict::partly : verdict::ram;
    explain_ram(judged, past);
  } else if (facts.p2p == "off") {
    judged.result = verdict::ram;
  } else {
    judged.result = uses_peer ? verdict::direct : verdict::unknown;
    judged.reasons = {uses_peer ? reason::on_peer : reason::nothing_mapped};
    if (!ever.empty()) judged.note = migration_text(ever) + "; none is mapped in RAM now";
  }
  if (facts.p2p == "off" && std::ranges::count(judged.reasons, reason::not_opted_in) == 0) {
    judged.reasons.push_back(reason::not_opted_in);
  }
}

}  // namespace

std::string_view to_string(verdict result) {
  constexpr std::array names{"direct", "partly", "ram", "unknown"};
  return names.at(static_cast<std::size_t>(result));
}

migrations migrated_since(const counters& earlier, const counters& now) {
  migrations pages;
  for (const auto& [name, count] : now) {
    if (!name.starts_with(migrated_prefix)) continue;
    if (const std::uint64_t more = rise(earlier, now, name); more > 0) {
      pages[reason_for_migration(after(name, migrated_prefix))] += more;
    }
  }
  return pages;
}

std::uint64_t total(const migrations& pages) {
  std::uint64_t sum = 0;
  for (const auto& [cause, count] : pages) sum += count;
  return sum;
}

std::vector<judged_region> judge::operator()(std::vector<region> sample) {
  std::vector<judged_region> verdicts;
  decltype(histories_) next;
  for (region& facts : sample) {
    const std::pair key(facts.nic, facts.number);
    history past = histories_.contains(key) ? histories_.at(key) : history{facts.counts, {}};
    judged_region& judged = verdicts.emplace_back(judged_region{std::move(facts)});
    if (const auto decided = judge_by_kind(judged.facts)) {
      judged.result = decided->first;
      judged.reasons = {decided->second};
    } else {
      judge_by_counts(judged, past);
    }
    past.previous = judged.facts.counts;
    if (judged.result == verdict::direct) past.settled = judged.facts.counts;
    next.emplace(key, std::move(past));
  }
  histories_ = std::move(next);
  return verdicts;
}

bool needs_second_sample(const judged_region& judged) {
  return judged.facts.p2p == "on" && !migrated_since({}, judged.facts.counts).empty();
}

}  // namespace hmm_p2p::status
