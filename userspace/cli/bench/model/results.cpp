// SPDX-License-Identifier: GPL-2.0
#include "bench/model/results.hpp"

#include "support/text.hpp"

#include <set>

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

repeats& repeats::operator+=(const repeats& other) {
  aborted += other.aborted;
  uncalibrated = sum(uncalibrated, other.uncalibrated);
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

repeats result::repeated() const {
  repeats all;
  for (const sample& run : samples) all += run.before;
  return all;
}

std::size_t result::stalled_rounds() const {
  return static_cast<std::size_t>(
      std::ranges::count(samples, 0U, [](const sample& run) { return run.time.messages; }));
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

std::vector<group> results::groups() const {
  std::map<workload::transfer, const result*> on_host;
  std::set<workload::transfer> on_gpu;
  for (const result& one : measured) {
    if (one.work.uses_gpu()) {
      on_gpu.insert(one.work.its_transfer());
    } else {
      on_host[one.work.its_transfer()] = &one;
    }
  }
  std::vector<group> found;
  std::map<std::pair<workload::transfer, std::string>, std::size_t> places;
  for (const result& one : measured) {
    const workload::transfer transfer = one.work.its_transfer();
    if (!one.work.uses_gpu() && on_gpu.contains(transfer)) continue;
    const auto [place, is_new] =
        places.try_emplace({transfer, one.work.touch_name()}, found.size());
    if (is_new) found.emplace_back();
    group& members = found[place->second];
    if (is_new && one.work.uses_gpu() && on_host.contains(transfer)) {
      members.push_back(on_host[transfer]);
    }
    members.push_back(&one);
    std::ranges::sort(members, {}, [](const result* member) { return member->work.mode; });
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
