// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/checks.hpp"

namespace hmm_p2p::doctor {
namespace {

finding check_transfer(const std::string& topic, const std::string& subject,
                       const transfer& moved) {
  if (moved.result == outcome::not_run) {
    return {topic, status::unknown, subject + ": not run: " + moved.detail};
  }
  const status level = moved.is_fault()                    ? status::fault
                       : moved.result == outcome::migrated ? status::warning
                                                           : status::ok;
  return {topic, level, subject + ": " + moved.detail};
}

}  // namespace

findings check_probes(const pair_facts& pair, source origin) {
  if (pair.probes.empty()) {
    return {{"probe", status::unknown, "no data was moved, and only that proves a path",
             origin == source::live ? "run the doctor without --no-probe"
                                    : "run hmm-p2p doctor on the machine, as root"}};
  }
  findings found;
  for (const probe& test : pair.probes) {
    std::string memory = test.memory == probe_memory::odp ? "malloc memory" : "a dma-buf";
    if (test.asked == true) memory += " in a region that asks";
    if (!test.not_run.empty()) {
      found.push_back({"probe", test.memory == probe_memory::odp ? status::unknown : status::note,
                       "not run on " + memory + ": " + test.not_run,
                       was_denied(test.not_run)
                           ? "give this user permission to open the device, or run as root"
                           : ""});
      continue;
    }
    found.push_back(check_transfer("probe", "NIC write of " + memory, test.write));
    found.push_back(check_transfer("probe", "NIC read of " + memory, test.read));
    if (test.race) {
      found.push_back(
          check_transfer("fence", "NIC writes racing the migration of " + memory, *test.race));
    }
  }
  return found;
}

}  // namespace hmm_p2p::doctor
