// SPDX-License-Identifier: GPL-2.0
#include "doctor/host_bridges.hpp"

#include "doctor/devices.hpp"

#include <array>

namespace hmm_p2p::doctor {
namespace {

using trust = host_bridges::trust;

/// The kernel goes by IDs, so a name counts only where the source has no ID.
bool is_named(const pci_function& root, std::initializer_list<std::string_view> names) {
  return root.device == 0 && describes(root, names);
}

/// AMD has called its root ports GPP bridges since Zen.
bool belongs_to_zen(const pci_function& root) {
  return root.vendor == vendor::amd &&
         (describes(root, {"GPP Bridge", "Starship", "Genoa", "Turin", "Family 17h"}) ||
          is_one_of(root.device, {0x1450, 0x1453, 0x1480, 0x1483, 0x14a4, 0x14a5, 0x14aa, 0x14ab,
                                  0x14d8, 0x14db, 0x153a, 0x153e, 0x1554, 0x1630, 0x1633}));
}

trust trust_in_intel(const pci_function& root) {
  // Skylake-E and later, and the DSA, IAA and QAT engines, which can lead a root bus.
  if (is_one_of(root.device, {0x09a2, 0x2020, 0x2030, 0x2031, 0x2032, 0x2033, 0x0b25, 0x0cfe,
                              0x11fb, 0x1212, 0x1216, 0x4940, 0x4942, 0x4944, 0x4946, 0x4948}) ||
      is_named(root, {"Sky Lake-E PCI Express Root", "Sky Lake-E DMI3", "Ice Lake Memory Map",
                      "Data Streaming Accelerator", "xxx Series QAT"})) {
    return trust::always;
  }
  // The DMI port and the root ports of a Xeon E5 are the first twelve IDs of its generation.
  const int xeon_e5 = (root.device & 0xff) < 12 && root.device != 0 ? root.device >> 8 : 0;
  if (is_one_of(xeon_e5, {0x3c, 0x2f}) || is_named(root, {"Xeon E5/Core i7", "Xeon E5 v3"})) {
    return trust::within_one_bridge;
  }
  if (is_one_of(xeon_e5, {0x0e, 0x6f}) || is_named(root, {"Xeon E5 v2", "Xeon E5 v4"})) {
    return trust::never;
  }
  // An excerpt may show a root port and leave out the listed device before it, so of the rest only
  // the machine's first function tells. QEMU's Q35 has that of a real chipset on any CPU.
  const bool may_be_q35 = root.device == 0x29c0 || is_named(root, {"82G33"});
  return root.address == "0000:00:00.0" && !may_be_q35 ? trust::never : trust::unknown;
}

trust trust_in(const pci_function& root) {
  constexpr std::array unlisted_cpu_makers{0x1014, 0x177d, 0x19e5, 0x1d94, 0x1def};
  if (root.vendor == vendor::intel) return trust_in_intel(root);
  if (root.vendor == vendor::google ||
      (root.vendor == vendor::nvidia && is_one_of(root.device, {0x2f95, 0x2f96, 0x2f97, 0x2f98}))) {
    return trust::always;
  }
  return root.class_id == pci_class::bridge &&
                 std::ranges::count(unlisted_cpu_makers, root.vendor) != 0
             ? trust::never
             : trust::unknown;
}

}  // namespace

host_bridges::host_bridges(const machine& facts) : is_zen_(facts.cpu_is_zen == true) {
  // A guest's bridges are made up, and do not show whether its CPU is a Zen.
  const bool cpu_is_hidden = !facts.cpu_is_zen && facts.is_virtual == true;
  for (const pci_function& root : facts.pci) {
    if (root.parent || !root.root_bus) continue;
    is_zen_ = is_zen_ || (!facts.cpu_is_zen && belongs_to_zen(root));
    const trust shown = trust_in(root);
    if (shown == trust::unknown || (shown != trust::always && cpu_is_hidden)) continue;
    buses_[*root.root_bus] = std::max(buses_[*root.root_bus], shown);
  }
  if (facts.origin == source::live && facts.cpu_is_zen) {
    otherwise_ = trust::never;
  } else if (const trust first = of_bus("0000:00"); first != trust::always) {
    otherwise_ = first;  // Every socket holds the same CPU.
  }
}

trust host_bridges::of_bus(const std::string& root_bus) const {
  const auto found = buses_.find(root_bus);
  return found == buses_.end() ? otherwise_ : found->second;
}

std::optional<bool> host_bridges::trusted(const pci_function* gpu, const pci_function* nic) const {
  if (is_zen_) return true;
  if (gpu == nullptr || nic == nullptr || !gpu->root_bus || !nic->root_bus) return std::nullopt;
  const trust needed = gpu->root_bus == nic->root_bus ? trust::within_one_bridge : trust::always;
  const trust above_gpu = of_bus(*gpu->root_bus);
  const trust above_nic = of_bus(*nic->root_bus);
  for (const trust end : {above_gpu, above_nic}) {
    if (end != trust::unknown && end < needed) return false;
  }
  if (above_gpu == trust::unknown || above_nic == trust::unknown) return std::nullopt;
  return true;
}

}  // namespace hmm_p2p::doctor
