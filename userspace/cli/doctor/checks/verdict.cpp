// SPDX-License-Identifier: GPL-2.0
// Only a probe can say `direct` or `broken`, and what it saw overrules what the checks expect.
#include "doctor/checks/verdict.hpp"

#include <hmm_p2p/odp_p2p_switch.hpp>

#include "doctor/checks/checks.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace hmm_p2p::doctor {
namespace {

/// An empty `topic` stands for any.
const finding* find(const findings& evidence, std::string_view topic, status level) {
  const auto found = std::ranges::find_if(evidence, [&](const finding& candidate) {
    return candidate.level == level && (topic.empty() || candidate.topic == topic);
  });
  return found == evidence.end() ? nullptr : &*found;
}

/// That of the first of these findings that is there and has any.
std::string advice_of(const findings& evidence,
                      std::initializer_list<std::pair<std::string_view, status>> choices) {
  for (const auto& [topic, level] : choices) {
    for (const finding& item : evidence) {
      if (item.topic == topic && item.level == level && !item.advice.empty()) return item.advice;
    }
  }
  return {};
}

std::string describe_failure(const pair_report& pair, const findings& evidence) {
  if (pair.broken_directions.size() > 1) return "NIC writes to the GPU and reads from it fail";
  const bool all_ran = find(evidence, "probe", status::unknown) == nullptr;
  return pair.broken_directions.front() == "write"
             ? std::string("NIC writes to the GPU fail") + (all_ran ? "; reads work" : "")
             : std::string("NIC reads from the GPU fail") + (all_ran ? "; writes work" : "");
}

/// The likeliest cause first.
void add_suspects(std::vector<std::string>& steps, const pair_report& pair,
                  const findings& evidence) {
  const std::string platform = advice_of(
      evidence, {{"acs", status::warning}, {"acs", status::unknown}, {"vm", status::warning}});
  const std::string iommu = advice_of(evidence, {{"iommu", status::warning}});
  if (!platform.empty()) steps.push_back(platform);
  if (!iommu.empty()) steps.push_back(iommu);
  if (!platform.empty()) return;

  if (pair.length == distance::pix || pair.length == distance::pxb) {
    if (iommu.empty()) steps.emplace_back("look for PCIe and IOMMU errors in the kernel log");
  } else if (iommu.empty() || pair.broken_directions == std::vector<std::string>{"read"}) {
    // Some root complexes forward only writes.
    steps.emplace_back("put the GPU and the NIC under one PCIe switch");
  }
}

void conclude_broken(pair_report& pair, const machine& facts, const findings& evidence) {
  pair.result = verdict::broken;
  pair.reason = describe_failure(pair, evidence);
  std::vector<std::string> steps;
  if (facts.kernel && facts.kernel->odp_p2p == true) {
    steps.push_back(std::string("keep data safe first, by migration: echo N >") + odp_p2p_path);
  }
  if (facts.nics[pair.nic].odp_p2p == true) {
    steps.emplace_back("let no job ask for the direct path, which works with odp_p2p off too");
  }
  if (find(evidence, "fence", status::fault) != nullptr) {
    pair.reason = "a NIC write can be lost when its page migrates";
    steps.emplace_back("use dma-buf regions on pinned VRAM, and report this NIC and its firmware");
  } else {
    add_suspects(steps, pair, evidence);
  }
  pair.fix = join(steps, ". Then ");
}

void conclude_migrates(pair_report& pair, const findings& evidence) {
  pair.result = verdict::migrates;
  const finding* cause = find(evidence, "", status::blocker);
  if (cause == nullptr) {
    const finding* alias = find(evidence, "alias", status::unknown);
    pair.reason = "the probe's pages moved to RAM";
    pair.fix = alias != nullptr && !alias->advice.empty()
                   ? alias->advice
                   : "see the kernel's reason in the hmm:hmm_alias_refused trace event";
    return;
  }
  pair.reason = cause->topic == "route" ? "the route goes " + cause->text : cause->text;
  if (pair.reason.starts_with("its ")) pair.reason.replace(0, 3, "the GPU's");
  if (pair.reason.starts_with("it ")) pair.reason.replace(0, 2, "the NIC");
  if (cause->topic == "route") {
    pair.fix = advice_of(evidence, {{"acs", status::warning}, {"distance", status::warning}});
  }
  if (pair.fix.empty()) pair.fix = cause->advice;
}

void conclude_unknown(pair_report& pair, const findings& evidence) {
  std::vector<std::string> needed;
  for (const finding& item : evidence) {
    if (item.level == status::unknown && std::ranges::count(needed, item.topic) == 0) {
      needed.push_back(item.topic);
    }
  }
  pair.reason = "still needed: " + join(needed, ", ");
  const auto denied =
      std::ranges::find_if(evidence, [](const finding& item) { return was_denied(item.text); });
  if (denied != evidence.end()) {
    pair.reason = "this user has no permission to open a device; " + pair.reason;
    pair.fix = denied->advice;
    return;
  }
  pair.fix = advice_of(evidence, {{"distance", status::warning},
                                  {"acs", status::warning},
                                  {"acs", status::note},
                                  {"memory", status::warning},
                                  {"memory", status::unknown},
                                  {"probe", status::unknown}});
}

const probe* odp_probe(const pair_facts& seen, bool asked) {
  const auto found = std::ranges::find_if(seen.probes, [&](const probe& test) {
    return test.memory == probe_memory::odp && test.not_run.empty() &&
           test.asked.value_or(false) == asked;
  });
  return found == seen.probes.end() ? nullptr : &*found;
}

bool stayed_in_place(const probe* test) {
  return test != nullptr && test->write.result == outcome::in_place &&
         test->read.result == outcome::in_place;
}

bool saw_migration(const probe* test) {
  return test != nullptr &&
         (test->write.result == outcome::migrated || test->read.result == outcome::migrated);
}

std::vector<std::string> broken_directions(const pair_facts& seen) {
  bool writes_fail = false;
  bool reads_fail = false;
  for (const probe& test : seen.probes) {
    if (!test.not_run.empty()) continue;
    writes_fail = writes_fail || test.write.is_fault() || (test.race && test.race->is_fault());
    reads_fail = reads_fail || test.read.is_fault();
  }
  std::vector<std::string> broken;
  if (writes_fail) broken.emplace_back("write");
  if (reads_fail) broken.emplace_back("read");
  return broken;
}

}  // namespace

void conclude(pair_report& pair, const machine& facts, const pair_facts& seen, findings evidence) {
  const probe* plain = odp_probe(seen, false);
  const probe* asked = odp_probe(seen, true);
  // If a region that asks migrates too, then the switch is not what stands in the way.
  const bool coherent = facts.gpus[seen.gpu].coherent == true;
  if (saw_migration(asked) || coherent) {
    std::erase_if(evidence, [&](const finding& item) {
      return item.topic == "kernel" || (coherent && item.topic == "config");
    });
  }
  pair.broken_directions = broken_directions(seen);
  if (!pair.broken_directions.empty()) {
    conclude_broken(pair, facts, evidence);
  } else if (stayed_in_place(plain)) {
    pair.result = verdict::direct;
    pair.reason = "the right bytes moved in both directions, and the pages stayed on the GPU";
    if (find(evidence, "fence", status::unknown) != nullptr)
      pair.reason += "; the race against migration did not run";
  } else if (saw_migration(plain) || find(evidence, "", status::blocker) != nullptr) {
    conclude_migrates(pair, evidence);
    if (stayed_in_place(asked)) pair.reason += "; the probe's region that asked was direct";
  } else {
    conclude_unknown(pair, evidence);
    if (coherent)
      pair.reason.insert(0, "the GPU is coherent, and needs neither the series nor an alias; ");
  }
}

}  // namespace hmm_p2p::doctor
