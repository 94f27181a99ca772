// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/checks.hpp"

#include "doctor/checks/check_acs.hpp"
#include "doctor/devices.hpp"

namespace hmm_p2p::doctor {

path_checker::path_checker(const machine& facts) : facts_(facts), bridges_(facts) {
  std::vector<path> over_pci;
  for (const pair_facts& pair : facts.pairs) {
    const path& added = ways_.emplace_back(path_of(facts, pair));
    if (!is_capable(facts.nics[pair.nic])) continue;
    if (facts.gpus[pair.gpu].coherent != true) over_pci.push_back(added);
    if (added.length == distance::unknown) continue;
    std::size_t& nearest = nearest_.try_emplace(pair.gpu, ways_.size() - 1).first->second;
    if (added.length < ways_[nearest].length) nearest = ways_.size() - 1;
  }
  acs_advice_ = advise_on_redirect(over_pci);
}

findings path_checker::check(std::size_t index) const {
  const pair_facts& pair = facts_.pairs[index];
  findings found;
  if (facts_.gpus[pair.gpu].coherent == true) {
    found.push_back(
        {"route", status::ok, "over the coherent link, as to RAM, with no PCI peer traffic"});
  } else {
    // Turning ACS off would cost isolation and gain nothing for a NIC that migrates anyway.
    found = check_acs(facts_, way(index), is_capable(facts_.nics[pair.nic]) ? acs_advice_ : "");
    found.insert(found.begin(), check_route(index));
  }
  if (auto far = check_distance(index)) found.push_back(std::move(*far));
  return found;
}

finding path_checker::check_route(std::size_t index) const {
  const pair_facts& pair = facts_.pairs[index];
  const path& route = way(index);
  if (route.length == distance::unknown && !route.complete) {
    return {"route", status::unknown, "the way between the two is not shown",
            "give hwloc XML (lstopo FILE.xml), or all of sudo lspci -vvv"};
  }
  const auto redirected = facts_.origin == source::nccl ? std::nullopt : is_redirected(route);
  if (route.shares_a_bridge() && redirected != true) {
    return redirected
               ? finding{"route", status::ok, "below one bridge, by bus address"}
               : finding{"route", status::unknown, "below one bridge, unless ACS redirects it"};
  }
  const std::string through = route.length == distance::sys
                                  ? "across sockets and through their host bridges"
                                  : "through the host bridge";
  const std::optional<bool> trusted = bridges_.trusted(function_of(facts_, facts_.gpus[pair.gpu]),
                                                       function_of(facts_, facts_.nics[pair.nic]));
  if (!trusted) {
    return {"route", status::unknown,
            through + "; whether the kernel allows that depends on the CPU",
            "run hmm-p2p doctor on the machine, as root"};
  }
  if (*trusted) return {"route", status::ok, through + ", which the kernel allows"};
  return {"route", status::blocker, through + ", which the kernel does not trust with peer traffic",
          route.shares_a_bridge() ? "" : "put the GPU and the NIC under one PCIe switch"};
}

std::optional<finding> path_checker::check_distance(std::size_t index) const {
  if (way(index).length != distance::sys) return std::nullopt;
  finding far{"distance", status::warning,
              "it crosses sockets, or the NUMA nodes of one, which costs bandwidth"};
  const auto nearest = nearest_.find(facts_.pairs[index].gpu);
  if (nearest != nearest_.end() && way(nearest->second).length != distance::sys) {
    const std::string& name = facts_.nics[facts_.pairs[nearest->second].nic].name;
    far.text +=
        "; " + name + " is nearer (" + std::string(to_string(way(nearest->second).length)) + ")";
    far.advice = "use " + name + " with this GPU";
  }
  return far;
}

}  // namespace hmm_p2p::doctor
