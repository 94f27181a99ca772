// SPDX-License-Identifier: GPL-2.0
// Only a probe can say `direct` or `broken`, and what it saw overrules what the checks expect.
#include "doctor/checks/diagnosis.hpp"

#include <hmm_p2p/odp_p2p_switch.hpp>

#include "doctor/checks/checks.hpp"
#include "doctor/devices.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace hmm_p2p::doctor {
namespace {

bool is_fault(const transfer& moved) {
  return moved.result == outcome::failed || moved.result == outcome::wrong_bytes;
}

std::array<std::pair<std::string, const transfer*>, 2> directions(const probe& test) {
  return {{{"write", &test.write}, {"read", &test.read}}};
}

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
                       "not run on " + memory + ": " + test.not_run});
      continue;
    }
    for (const auto& [direction, moved] : directions(test)) {
      const status level = is_fault(*moved)                     ? status::fault
                           : moved->result == outcome::migrated ? status::warning
                                                                : status::ok;
      std::string subject = "NIC " + direction;
      subject.append(" of ").append(memory);
      found.push_back({"probe", level, subject + ": " + moved->detail});
    }
    if (test.race) {
      found.push_back({"fence", is_fault(*test.race) ? status::fault : status::ok,
                       "NIC writes racing the migration of " + memory + ": " + test.race->detail});
    }
  }
  return found;
}

std::vector<std::string> broken_directions(const pair_facts& pair) {
  std::vector<std::string> broken;
  for (const probe& test : pair.probes) {
    if (!test.not_run.empty()) continue;
    for (const auto& [direction, moved] : directions(test)) {
      if (is_fault(*moved) && std::ranges::count(broken, direction) == 0) {
        broken.push_back(direction);
      }
    }
    if (test.race && is_fault(*test.race) && std::ranges::count(broken, "write") == 0) {
      broken.emplace_back("write");
    }
  }
  return broken;
}

const finding* find(const findings& evidence, std::string_view topic, status level) {
  const auto found = std::ranges::find_if(evidence, [&](const finding& candidate) {
    return candidate.level == level && (topic.empty() || candidate.topic == topic);
  });
  return found == evidence.end() ? nullptr : &*found;
}

void conclude_broken(pair_report& pair, const machine& facts, const findings& evidence) {
  pair.result = verdict::broken;
  pair.reason = pair.broken_directions.size() > 1 ? "NIC writes to the GPU and reads from it fail"
                : pair.broken_directions.front() == "write"
                    ? "NIC writes to the GPU fail; reads work"
                    : "NIC reads from the GPU fail; writes work";
  const finding* suspect = find(evidence, "acs", status::warning);
  if (suspect == nullptr) suspect = find(evidence, "acs", status::unknown);
  if (suspect == nullptr || suspect->advice.empty())
    suspect = find(evidence, "vm", status::warning);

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
  } else if (suspect != nullptr) {
    steps.push_back(suspect->advice);
  } else if (pair.length == distance::pix || pair.length == distance::pxb) {
    steps.emplace_back("look for PCIe and IOMMU errors in the kernel log");
  } else {
    steps.emplace_back("put the GPU and the NIC under one PCIe switch");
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
  const finding* acs = find(evidence, "acs", status::warning);
  pair.reason = cause->topic == "route" ? "the route goes " + cause->text : cause->text;
  if (pair.reason.starts_with("its ")) pair.reason.replace(0, 3, "the GPU's");
  if (pair.reason.starts_with("it ")) pair.reason.replace(0, 2, "the NIC");
  pair.fix = cause->topic == "route" && acs != nullptr ? acs->advice : cause->advice;
}

void conclude_unknown(pair_report& pair, const findings& evidence) {
  std::vector<std::string> needed;
  for (const finding& item : evidence) {
    if (item.level == status::unknown && std::ranges::count(needed, item.topic) == 0) {
      needed.push_back(item.topic);
    }
  }
  pair.reason = "still needed: " + join(needed, ", ");
  for (const finding* step :
       {find(evidence, "acs", status::warning), find(evidence, "memory", status::warning),
        find(evidence, "memory", status::unknown), find(evidence, "probe", status::unknown)}) {
    if (step != nullptr && pair.fix.empty()) pair.fix = step->advice;
  }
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

void conclude(pair_report& pair, const machine& facts, const pair_facts& seen, findings evidence) {
  const probe* plain = odp_probe(seen, false);
  const probe* asked = odp_probe(seen, true);
  // If a region that asks migrates too, then the switch is not what stands in the way.
  if (asked != nullptr && !stayed_in_place(asked)) {
    std::erase_if(evidence, [](const finding& item) { return item.topic == "kernel"; });
  }
  pair.broken_directions = broken_directions(seen);
  if (!pair.broken_directions.empty()) {
    conclude_broken(pair, facts, evidence);
  } else if (stayed_in_place(plain)) {
    pair.result = verdict::direct;
    pair.reason = "the right bytes moved in both directions, and the pages stayed on the GPU";
  } else if (plain != nullptr || find(evidence, "", status::blocker) != nullptr) {
    conclude_migrates(pair, evidence);
    if (stayed_in_place(asked)) pair.reason += "; the probe's region that asked was direct";
  } else {
    conclude_unknown(pair, evidence);
  }
}

std::string count_of(std::size_t count, const std::string& noun) {
  return (count == 0 ? "no" : std::to_string(count)) + " " + noun + (count > 1 ? "s" : "");
}

std::string explain_no_pairs(const machine& facts) {
  std::string message = "no pairs: found " + count_of(facts.gpus.size(), "GPU") + " and " +
                        count_of(facts.nics.size(), "RDMA NIC");
  if (facts.origin == source::hwloc && facts.pci.empty()) {
    message += "; the XML has no PCI devices, so write it again without --no-io";
  }
  if (facts.gpus.empty()) {
    for (const std::string& problem : facts.backend_problems) message += "; " + problem;
  }
  return message;
}

}  // namespace

std::string_view to_string(status level) {
  constexpr std::array names{"ok", "note", "unknown", "warning", "blocker", "fault"};
  return names.at(static_cast<std::size_t>(level));
}

std::string_view to_string(verdict result) {
  constexpr std::array names{"unknown", "direct", "migrates", "broken"};
  return names.at(static_cast<std::size_t>(result));
}

findings diagnosis::all_evidence(const pair_report& pair) const {
  findings all = evidence;
  for (const findings* part :
       {&gpus[pair.gpu].evidence, &nics[pair.nic].evidence, &pair.evidence}) {
    all.insert(all.end(), part->begin(), part->end());
  }
  return all;
}

diagnosis diagnose(const machine& facts) {
  diagnosis report;
  report.origin = facts.origin;
  report.evidence = check_machine(facts);
  for (const gpu_facts& gpu : facts.gpus) {
    const pci_function* function = function_of(facts, gpu);
    report.gpus.push_back(
        {gpu.name, function != nullptr ? function->address : "", gpu.model, check_gpu(facts, gpu)});
  }
  for (const nic_facts& nic : facts.nics) {
    const pci_function* function = function_of(facts, nic);
    report.nics.push_back({nic.name, function != nullptr ? function->address : "",
                           function != nullptr ? function->description : "",
                           check_nic(facts, nic)});
  }

  for (const pair_facts& seen : facts.pairs) {
    const path way = path_of(facts, seen);
    pair_report pair;
    pair.gpu = seen.gpu;
    pair.nic = seen.nic;
    pair.length = way.length;
    pair.evidence = check_path(facts, seen, way);
    for (finding& item : check_probes(seen, facts.origin)) pair.evidence.push_back(std::move(item));
    conclude(pair, facts, seen, report.all_evidence(pair));
    report.pairs.push_back(std::move(pair));
  }
  if (facts.pairs.empty()) {
    report.message = explain_no_pairs(facts);
    for (finding& item : check_ports(facts)) report.evidence.push_back(std::move(item));
  }
  return report;
}

}  // namespace hmm_p2p::doctor
