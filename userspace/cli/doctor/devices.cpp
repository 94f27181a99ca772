// SPDX-License-Identifier: GPL-2.0
#include "doctor/devices.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t most_pairs = 16384;

template <typename Value>
bool is_one_of(Value value, std::initializer_list<std::type_identity_t<Value>> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

bool describes(const pci_function& function, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names,
                             [&](auto name) { return contains(function.description, name); });
}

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

bool is_rdma_nic(const pci_function& function) {
  using namespace pci_class;
  return is_one_of(function.class_id, {infiniband, serial_infiniband}) ||
         (function.vendor == vendor::mellanox &&
          is_one_of(function.class_id, {ethernet, other_network}));
}

bool predates_connect_ib(const pci_function& function) {
  constexpr std::uint16_t connect_ib = 0x1011;
  const bool old_id = function.device != 0 &&
                      (function.device < connect_ib || is_one_of(function.device >> 12, {5, 6}));
  return function.driver == "mlx4_core" ||
         (function.vendor == vendor::mellanox &&
          (old_id || describes(function, {"ConnectX-2", "ConnectX-3", "ConnectX VPI", "ConnectX EN",
                                          "InfiniHost"})));
}

void identify(nic_facts& nic, const pci_function* function) {
  if (nic.name.starts_with("mlx4_") || (function != nullptr && predates_connect_ib(*function))) {
    nic.mlx5 = false;
    nic.odp = nic.odp.value_or(false);
  } else if (nic.name.starts_with("mlx5_")) {
    nic.mlx5 = true;
  } else if (function != nullptr && function->vendor != 0) {
    nic.mlx5 = function->vendor == vendor::mellanox;
  }
}

bool is_emulated(const pci_function& function) {
  constexpr std::uint16_t hyper_v = 0x1414;
  constexpr std::uint16_t vmware = 0x15ad;
  constexpr std::uint16_t virtio = 0x1af4;
  constexpr std::uint16_t qemu = 0x1b36;
  constexpr std::uint16_t xen = 0x5853;
  return is_one_of(function.vendor, {hyper_v, vmware, virtio, qemu, xen}) ||
         describes(function, {"QEMU", "Virtio", "VMware", "Hyper-V", "XenSource", "440FX"});
}

template <typename Device>
bool lists(const std::vector<Device>& devices, std::size_t index) {
  return std::ranges::find(devices, std::optional(index), &Device::pci) != devices.end();
}

}  // namespace

void complete_devices(machine& facts) {
  for (std::size_t index = 0; index < facts.pci.size(); ++index) {
    const pci_function& function = facts.pci[index];
    if (is_gpu(function) && !lists(facts.gpus, index)) {
      gpu_facts& gpu = facts.gpus.emplace_back();
      gpu.name = function.address;
      gpu.model = function.description;
      gpu.pci = index;
    }
    if (is_rdma_nic(function) && !lists(facts.nics, index)) {
      nic_facts& nic = facts.nics.emplace_back();
      nic.name = function.address;
      nic.pci = index;
    }
  }
  for (nic_facts& nic : facts.nics) identify(nic, function_of(facts, nic));
  if (!facts.is_virtual && std::ranges::any_of(facts.pci, is_emulated)) facts.is_virtual = true;

  if (facts.gpus.size() * facts.nics.size() > most_pairs) {
    throw std::runtime_error("it has more than " + std::to_string(most_pairs) +
                             " pairs of a GPU and a NIC");
  }
  for (std::size_t gpu = 0; gpu < facts.gpus.size(); ++gpu) {
    for (std::size_t nic = 0; nic < facts.nics.size(); ++nic) {
      facts.pairs.push_back({gpu, nic, {}, {}});
    }
  }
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
