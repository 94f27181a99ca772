// SPDX-License-Identifier: GPL-2.0
#include "doctor/path.hpp"

#include "doctor/devices.hpp"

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

bool is_trusted(const pci_function& root, bool same_host_bridge) {
  constexpr std::array older_xeons{0x2f00, 0x2f01, 0x3c00, 0x3c01};
  constexpr std::array newer_xeons{0x09a2, 0x2020, 0x2030, 0x2031, 0x2032, 0x2033};
  constexpr std::array nvidia_cpus{0x2f95, 0x2f96, 0x2f97, 0x2f98};
  const auto listed = [&](const auto& ids) { return std::ranges::count(ids, root.device) != 0; };
  switch (root.vendor) {
    case vendor::intel:
      return listed(newer_xeons) || (same_host_bridge && listed(older_xeons));
    case vendor::nvidia:
      return listed(nvidia_cpus);
    default:
      return root.vendor == vendor::google;
  }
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
  if (const auto shared = std::ranges::find_first_of(up, down); shared != up.end()) {
    down.erase(std::ranges::find(down, *shared), down.end());
    // Under one switch, each end has one port between itself and the switch's upstream port.
    length = shared - up.begin() <= 2 && down.size() <= 2 ? distance::pix : distance::pxb;
    up.erase(shared + 1, up.end());
  }
  up.insert(up.end(), down.rbegin(), down.rend());
  return {length, std::move(up)};
}

bool redirects(const pci_function& function) {
  return function.acs == acs_state::present &&
         (function.acs_control & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)) != 0;
}

std::optional<bool> kernel_trusts_host_bridge(const machine& facts, const pair_facts& pair) {
  if (facts.cpu_is_zen == true) return true;
  const pci_function* gpu = function_of(facts, facts.gpus[pair.gpu]);
  const pci_function* nic = function_of(facts, facts.nics[pair.nic]);
  if (gpu == nullptr || nic == nullptr || !gpu->root_bus || !nic->root_bus) return std::nullopt;

  const auto trusted_above = [&](const pci_function& end) {
    return std::ranges::any_of(facts.pci, [&](const pci_function& root) {
      return !root.parent && root.root_bus == end.root_bus &&
             is_trusted(root, gpu->root_bus == nic->root_bus);
    });
  };
  if (trusted_above(*gpu) && trusted_above(*nic)) return true;
  // A file may leave out the host bridge, or its ID.
  return facts.origin == source::live && facts.cpu_is_zen ? std::optional(false) : std::nullopt;
}

}  // namespace hmm_p2p::doctor
