// SPDX-License-Identifier: GPL-2.0
#include "run/preload/asked_regions.hpp"

#include "run/preload/notices.hpp"

#include <utility>

namespace hmm_p2p::run {

std::string asked_report::to_json() const {
  std::string json = R"({"version": )" + std::to_string(version) +
                     R"(, "memory": "as-is", "regions": )" + std::to_string(regions);
  for (const auto& [name, count] : {std::pair{"regions_opted_in", regions_opted_in},
                                    {"peer_pages", peer_pages},
                                    {"ram_pages", ram_pages},
                                    {"pages_migrated", pages_migrated}}) {
    json += std::string(", \"") + name + "\": " + (counted ? std::to_string(count) : "null");
  }
  return json + "}";
}

std::string asked_report::to_text() const {
  using std::to_string;
  if (!counted) return "the kernel does not count where the ODP regions' pages were";
  return to_string(regions_opted_in) + " of " + to_string(regions) + " ODP regions opted in, " +
         to_string(pages_migrated) + " pages migrated to RAM, " + to_string(peer_pages) +
         " mapped on a GPU and " + to_string(ram_pages) + " in RAM at the end";
}

void asked_regions::add(const ibv_mr* region) {
  const std::optional<odp_state> state = odp_state_of(*region);
  const std::scoped_lock lock(mutex_);
  regions_.insert_or_assign(region, state ? state->migrated_pages : 0);
  if ((state && state->p2p) || std::exchange(warned_, true)) return;
  warn(std::string("the kernel ignored the request for the direct path on ") +
       region->context->device->name + "; see hmm-p2p status");
}

bool asked_regions::withdraw(const ibv_mr* region) {
  const std::scoped_lock lock(mutex_);
  const auto entry = regions_.find(region);
  if (entry == regions_.end()) return false;
  remove(entry);
  return true;
}

void asked_regions::retire(const ibv_mr* region) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = regions_.find(region); entry != regions_.end()) retire(entry);
}

asked_report asked_regions::finish() {
  const std::scoped_lock lock(mutex_);
  while (!regions_.empty()) retire(regions_.begin());
  return report_;
}

std::optional<odp_state> asked_regions::remove(ledger::iterator entry) {
  const auto [region, migrated_before] = *entry;
  regions_.erase(entry);
  const std::optional<odp_state> state = odp_state_of(*region);
  if (state) report_.pages_migrated += state->migrated_pages - migrated_before;
  return state;
}

void asked_regions::retire(ledger::iterator entry) {
  const std::optional<odp_state> state = remove(entry);
  ++report_.regions;
  if (!state) {
    report_.counted = false;
    return;
  }
  report_.regions_opted_in += state->p2p ? 1 : 0;
  report_.peer_pages += state->peer_pages;
  report_.ram_pages += state->ram_pages;
}

}  // namespace hmm_p2p::run
