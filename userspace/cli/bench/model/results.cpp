// SPDX-License-Identifier: GPL-2.0
#include "bench/model/results.hpp"

#include "support/text.hpp"

namespace hmm_p2p::bench {
namespace {

count sum(count one, count other) { return one && other ? count(*one + *other) : std::nullopt; }

}  // namespace

tally& tally::operator+=(const tally& other) {
  pages_migrated = sum(pages_migrated, other.pages_migrated);
  nic_faults = sum(nic_faults, other.nic_faults);
  payload_bytes_through_ram = sum(payload_bytes_through_ram, other.payload_bytes_through_ram);
  pages += other.pages;
  pages_on_gpu += other.pages_on_gpu;
  return *this;
}

std::vector<double> result::averages() const {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const sample& run : samples) values.push_back(run.time.average);
  return values;
}

spread result::average() const { return spread_of(averages()); }

std::optional<double> result::median_of(std::optional<double> timing::* figure) const {
  std::vector<double> values;
  for (const sample& run : samples) {
    if (const auto value = run.time.*figure) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(median(values));
}

double result::gpu_passes_per_s() const {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const sample& run : samples) values.push_back(run.gpu_passes_per_s);
  return median(values);
}

tally result::total() const {
  tally all;
  for (const sample& run : samples) all += run.counts;
  return all;
}

std::uint64_t result::messages() const {
  std::uint64_t all = 0;
  for (const sample& run : samples) all += run.time.messages;
  return all;
}

std::uint64_t result::aborted_runs() const {
  std::uint64_t all = 0;
  for (const sample& run : samples) all += run.aborted_runs;
  return all;
}

std::string accelerators_of(const std::vector<host_info>& hosts) {
  std::vector<std::string> names;
  bool any_known = false;
  for (const host_info& host : hosts) {
    if (!host.emulated) continue;
    any_known |= host.emulated_under.has_value();
    const std::string name = host.emulated_under ? name_of(*host.emulated_under) : "unknown";
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return any_known ? join(names, " and ") : "";
}

std::string emulation_mark(const std::vector<host_info>& hosts) {
  if (std::ranges::none_of(hosts, &host_info::emulated)) return "";
  const std::string names = accelerators_of(hosts);
  return names.empty() ? " (emulated)" : " (emulated, " + names + ")";
}

bool results::emulated() const { return std::ranges::any_of(hosts, &host_info::emulated); }

std::vector<std::vector<const result*>> results::groups() const {
  std::vector<std::vector<const result*>> found;
  for (const result& leader : measured) {
    std::vector<const result*> group;
    for (const result& other : measured) {
      if (other.work.compares_with(leader.work)) group.push_back(&other);
    }
    if (!leader.work.uses_gpu() && group.size() > 1) continue;
    std::ranges::sort(group, {}, [](const result* member) { return member->work.mode; });
    if (std::ranges::find(found, group) == found.end()) found.push_back(std::move(group));
  }
  return found;
}

void results::add(const workload& work, const sample& run) {
  const auto existing = std::ranges::find(measured, work, &result::work);
  if (existing == measured.end()) {
    measured.push_back({work, {run}});
  } else {
    existing->samples.push_back(run);
  }
}

}  // namespace hmm_p2p::bench
