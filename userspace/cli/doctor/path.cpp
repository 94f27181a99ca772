// SPDX-License-Identifier: GPL-2.0
#include "doctor/path.hpp"

#include <linux/pci_regs.h>

#include <algorithm>
#include <array>

namespace hmm_p2p::doctor {
namespace {

/// The function, then each bridge above it.
std::vector<const pci_function*> upwards(const machine& facts, std::size_t start) {
  std::vector<const pci_function*> chain;
  for (std::optional index = start; index; index = chain.back()->parent) {
    chain.push_back(&facts.pci[*index]);
  }
  return chain;
}

distance across_host_bridges(const pci_function& one, const pci_function& other) {
  const bool nodes_known = one.numa_node && other.numa_node;
  if (one.root_bus && one.root_bus == other.root_bus) return distance::phb;
  if (nodes_known && one.numa_node != other.numa_node) return distance::sys;
  return nodes_known && one.root_bus && other.root_bus ? distance::node : distance::unknown;
}

}  // namespace

std::string_view to_string(distance length) {
  constexpr std::array names{"unknown", "PIX", "PXB", "PHB", "NODE", "SYS"};
  return names.at(static_cast<std::size_t>(length));
}

path path_of(const machine& facts, const pair_facts& pair) {
  const auto& gpu = facts.gpus[pair.gpu].pci;
  const auto& nic = facts.nics[pair.nic].pci;
  if (!gpu || !nic) return {pair.stated_distance.value_or(distance::unknown), {}};

  std::vector<const pci_function*> up = upwards(facts, *gpu);
  std::vector<const pci_function*> down = upwards(facts, *nic);
  distance length = across_host_bridges(*up.front(), *down.front());
  bool complete = up.front()->root_bus && down.front()->root_bus;
  if (const auto shared = std::ranges::find_first_of(up, down); shared != up.end()) {
    down.erase(std::ranges::find(down, *shared), down.end());
    // Under one switch, each end has one port between itself and the switch's upstream port.
    length = shared - up.begin() <= 2 && down.size() <= 2 ? distance::pix : distance::pxb;
    up.erase(shared + 1, up.end());
    complete = true;
  }
  up.insert(up.end(), down.rbegin(), down.rend());
  return {pair.stated_distance.value_or(length), std::move(up), complete};
}

bool redirects(const pci_function& function) {
  return function.acs == acs_state::present &&
         (function.acs_control & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)) != 0;
}

}  // namespace hmm_p2p::doctor
