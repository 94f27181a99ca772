// SPDX-License-Identifier: GPL-2.0
#include "doctor/devices.hpp"

#include "doctor/limits.hpp"
#include "doctor/nic_models.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace hmm_p2p::doctor {
namespace {

/// ATI made the console chips of many older servers.
bool is_ati_console(const pci_function& function) {
  return is_one_of(function.device, {0x4752, 0x5159, 0x515e}) ||
         describes(function, {"ES1000", "Rage XL", "Radeon 7000"});
}

bool is_gpu(const pci_function& function) {
  using namespace pci_class;
  if (function.driver == "testgpu") return true;
  if (!is_one_of(function.class_id, {vga, three_d, other_display, accelerator})) return false;
  switch (function.vendor) {
    case vendor::nvidia:
      return true;
    case vendor::amd_graphics:
      return !is_ati_console(function);
    case vendor::intel:
      // An integrated GPU has no memory of its own.
      return function.class_id != accelerator && !function.address.ends_with(":00:02.0");
    default:
      return false;
  }
}

/// Grace Hopper, Grace Blackwell and MI300A.
bool is_coherent(const pci_function& gpu) {
  if (gpu.vendor == vendor::amd_graphics) return gpu.device == 0x74a0 || describes(gpu, {"MI300A"});
  return gpu.vendor == vendor::nvidia && (is_one_of(gpu.device, {0x2342, 0x2348, 0x2941}) ||
                                          describes(gpu, {"GH200", "HGX GB200"}));
}

bool is_emulated(const pci_function& function) {
  constexpr std::uint16_t bochs = 0x1234;
  constexpr std::uint16_t hyper_v = 0x1414;
  constexpr std::uint16_t vmware = 0x15ad;
  constexpr std::uint16_t virtio = 0x1af4;
  constexpr std::uint16_t qemu = 0x1b36;
  constexpr std::uint16_t xen = 0x5853;
  constexpr std::uint16_t emulated_vga = 0x1111;
  // The 440FX, 440BX, PIIX3 and PIIX4 are older than PCI Express, and live on in hypervisors.
  const bool is_old_chipset =
      function.vendor == vendor::intel &&
      is_one_of(function.device, {0x1237, 0x7000, 0x7010, 0x7110, 0x7111, 0x7113, 0x7190, 0x7192});
  return is_old_chipset || is_one_of(function.vendor, {hyper_v, vmware, virtio, qemu, xen}) ||
         (is_one_of(function.vendor, {bochs, vendor::amazon}) && function.device == emulated_vga) ||
         describes(function,
                   {"QEMU", "Virtio", "VMware", "Hyper-V", "XenSource", "440FX", "440BX", "PIIX"});
}

bool is_built_into(const pci_function& bridge, const pci_function& device) {
  switch (device.vendor) {
    case vendor::amd_graphics:
      return bridge.vendor == vendor::amd_graphics ||
             (bridge.vendor == vendor::amd &&
              (is_one_of(bridge.device,
                         {0x1470, 0x1471, 0x14a0, 0x14a1, 0x14c6, 0x14c7, 0x1500, 0x1501}) ||
               describes(bridge, {"Vega"})));
    case vendor::intel:
      return bridge.vendor == vendor::intel &&
             is_one_of(bridge.device,
                       {0x0bdd, 0x0bde, 0x490f, 0x4910, 0x4fa0, 0x4fa1, 0x4fa4, 0xe2f0, 0xe2ff});
    case vendor::mellanox:
      return bridge.vendor == vendor::mellanox;
    default:
      return false;
  }
}

/// For each PCI function, whether one of `devices` is on it.
template <typename Device>
std::vector<bool> occupied_by(const std::vector<Device>& devices, const machine& facts) {
  std::vector<bool> occupied(facts.pci.size());
  for (const Device& device : devices) {
    if (device.pci) occupied.at(*device.pci) = true;
  }
  return occupied;
}

}  // namespace

bool describes(const pci_function& function, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names,
                             [&](auto name) { return contains(function.description, name); });
}

void identify_devices(machine& facts) {
  for (gpu_facts& gpu : facts.gpus) {
    const pci_function* function = function_of(facts, gpu);
    if (!gpu.coherent && function != nullptr && is_coherent(*function)) gpu.coherent = true;
  }
  for (nic_facts& nic : facts.nics) {
    if (!nic.mlx5) identify_nic(nic, function_of(facts, nic));
  }
  if (!facts.is_virtual && std::ranges::any_of(facts.pci, is_emulated)) facts.is_virtual = true;
}

void complete_devices(machine& facts) {
  const std::vector<bool> has_gpu = occupied_by(facts.gpus, facts);
  const std::vector<bool> has_nic = occupied_by(facts.nics, facts);
  for (std::size_t index = 0; index < facts.pci.size(); ++index) {
    const pci_function& function = facts.pci[index];
    if (!has_gpu[index] && is_gpu(function)) {
      gpu_facts& gpu = facts.gpus.emplace_back();
      gpu.name = function.address;
      gpu.model = function.description;
      gpu.pci = index;
    }
    // On a live machine, another vendor's Ethernet port counts only if it has a verbs device.
    if (!has_nic[index] &&
        (is_rdma_adapter(function) || (facts.origin != source::live && offers_rdma(function)))) {
      nic_facts& nic = facts.nics.emplace_back();
      nic.name = function.address;
      nic.pci = index;
    }
  }
  require_within(facts.gpus.size() * facts.nics.size(), most_pairs, "pairs of a GPU and a NIC");
  identify_devices(facts);
  for (std::size_t gpu = 0; gpu < facts.gpus.size(); ++gpu) {
    for (std::size_t nic = 0; nic < facts.nics.size(); ++nic) {
      facts.pairs.push_back({gpu, nic, {}, {}});
    }
  }
}

const pci_function& at_slot(const machine& facts, const pci_function& device) {
  const pci_function* outermost = &device;
  while (outermost->parent && is_built_into(facts.pci[*outermost->parent], device)) {
    const pci_function& downstream = facts.pci[*outermost->parent];
    if (!downstream.parent || !is_built_into(facts.pci[*downstream.parent], device)) break;
    outermost = &facts.pci[*downstream.parent];
  }
  return *outermost;
}

bool can_ask(const machine& facts) {
  return std::ranges::any_of(facts.nics, [](const nic_facts& nic) { return nic.odp_p2p == true; });
}

std::string pci_address(unsigned domain, unsigned bus, unsigned slot, unsigned function) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", domain, bus, slot, function);
  return text.data();
}

std::optional<std::size_t> find_function(const machine& facts, const std::string& address) {
  const auto found = std::ranges::find(facts.pci, address, &pci_function::address);
  if (found == facts.pci.end()) return std::nullopt;
  return found - facts.pci.begin();
}

}  // namespace hmm_p2p::doctor
