// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/diagnosis.hpp"

#include "doctor/checks/check_acs.hpp"
#include "doctor/checks/checks.hpp"
#include "doctor/checks/verdict.hpp"
#include "doctor/devices.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace hmm_p2p::doctor {
namespace {

/// Traffic by bus address never meets the IOMMU, and a lost race is the NIC's doing.
bool iommu_is_suspect(const machine& facts, const pair_facts& pair, const path& way) {
  const pci_function* nic = function_of(facts, facts.nics[pair.nic]);
  const auto failed = [](const probe& test) {
    return test.not_run.empty() && (test.write.is_fault() || test.read.is_fault());
  };
  return nic != nullptr && nic->iommu_domain.value_or("").starts_with("DMA") &&
         std::ranges::any_of(pair.probes, failed) &&
         !(way.shares_a_bridge() && is_redirected(way) == false);
}

void suspect_iommu(diagnosis& report, pair_report& pair) {
  pair.evidence.push_back(
      {"iommu", status::warning, "the transfer that failed went through a translating IOMMU",
       "look for IOMMU faults in the kernel log (dmesg | grep -E 'DMAR|AMD-Vi|smmu'), then try "
       "iommu=pt (iommu.passthrough=1 on Arm). With that, the IOMMU no longer confines the DMA of "
       "the host's own devices"});
  for (device_report* end : {&report.gpus[pair.gpu], &report.nics[pair.nic]}) {
    for (finding& item : end->evidence) {
      if (item.topic == "iommu" && item.level == status::ok) item.level = status::note;
    }
  }
}

unsigned rank_of(const pair_report& pair, const nic_facts& nic) {
  constexpr unsigned distances = static_cast<unsigned>(distance::sys) + 2;
  constexpr std::array best_first{verdict::direct, verdict::unknown, verdict::migrates,
                                  verdict::broken};
  const auto by_verdict =
      static_cast<unsigned>(std::ranges::find(best_first, pair.result) - best_first.begin());
  const unsigned by_distance =
      pair.length == distance::unknown ? distances - 1 : static_cast<unsigned>(pair.length);
  return (by_verdict * 2 + (is_capable(nic) ? 0 : 1)) * distances + by_distance;
}

std::string count_of(std::size_t count, const std::string& noun) {
  return (count == 0 ? "no" : std::to_string(count)) + " " + noun + (count > 1 ? "s" : "");
}

std::string explain_no_pairs(const machine& facts) {
  if (is_one_of(facts.origin, {source::rocm_smi, source::amd_smi, source::xpu_smi})) {
    return "no pairs: this is the output of " + std::string(to_string(facts.origin)) +
           ", which shows no NIC; " + ask_for_listing;
  }
  if (facts.unnamed_ports && facts.origin == source::lspci && facts.pci.empty()) {
    return std::string("no pairs: the ACSCtl lines name no device; ") + ask_for_listing;
  }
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

std::string_view to_string(source origin) {
  constexpr std::array names{"this machine",       "hwloc XML",           "lspci",
                             "nvidia-smi topo -m", "NCCL's topology XML", "rocm-smi --showtopo",
                             "amd-smi topology",   "xpu-smi topology -m"};
  return names.at(static_cast<std::size_t>(origin));
}

std::string_view to_string(verdict result) {
  constexpr std::array names{"unknown", "direct", "migrates", "broken"};
  return names.at(static_cast<std::size_t>(result));
}

findings diagnosis::all_evidence(const pair_report& pair) const {
  findings all = evidence;
  for (const findings* part :
       {&gpus[pair.gpu].evidence, &nics[pair.nic].evidence, &pair.evidence}) {
    append(all, *part);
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

  const path_checker paths(facts);
  for (std::size_t index = 0; index < facts.pairs.size(); ++index) {
    const pair_facts& seen = facts.pairs[index];
    pair_report pair;
    pair.gpu = seen.gpu;
    pair.nic = seen.nic;
    pair.length = paths.way(index).length;
    pair.evidence = paths.check(index);
    append(pair.evidence, check_probes(seen, facts.origin));
    if (iommu_is_suspect(facts, seen, paths.way(index))) suspect_iommu(report, pair);
    conclude(pair, facts, seen, report.all_evidence(pair));
    pair.rank = rank_of(pair, facts.nics[seen.nic]);
    report.pairs.push_back(std::move(pair));
  }
  if (facts.pairs.empty()) {
    report.message = explain_no_pairs(facts);
    append(report.evidence, check_ports(facts));
  }
  return report;
}

}  // namespace hmm_p2p::doctor
