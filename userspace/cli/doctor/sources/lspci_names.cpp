// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/lspci_names.hpp"

#include "doctor/devices.hpp"
#include "doctor/nic_models.hpp"

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t longest_line = 1024;

constexpr name_table<10> class_names{{{"VGA compatible", pci_class::vga},
                                      {"3D controller", pci_class::three_d},
                                      {"Display controller", pci_class::other_display},
                                      {"Processing accelerators", pci_class::accelerator},
                                      {"Ethernet controller", pci_class::ethernet},
                                      {"Infiniband controller", pci_class::infiniband},
                                      {"InfiniBand", pci_class::serial_infiniband},
                                      {"Fabric controller", pci_class::fabric},
                                      {"Network controller", pci_class::other_network},
                                      {"PCI bridge", pci_class::bridge}}};
constexpr name_table<24> vendor_names{{{"Mellanox", vendor::mellanox},
                                       {"NVIDIA", vendor::nvidia},
                                       {"[AMD/ATI]", vendor::amd_graphics},
                                       {"ATI Technologies", vendor::amd_graphics},
                                       {"Advanced Micro Devices", vendor::amd},
                                       {"Intel Corporation", vendor::intel},
                                       {"Amazon.com", vendor::amazon},
                                       {"Google", vendor::google},
                                       {"Alibaba", 0x1ded},
                                       {"Ampere Computing", 0x1def},
                                       {"Broadcom Inc", 0x14e4},
                                       {"Broadcom Limited", 0x14e4},
                                       {"Cavium", 0x177d},
                                       {"Chelsio", 0x1425},
                                       {"Chengdu Haiguang", 0x1d94},
                                       {"Cisco", 0x1137},
                                       {"Cornelis", 0x434e},
                                       {"Emulex", 0x10df},
                                       {"Huawei", 0x19e5},
                                       {"IBM ", 0x1014},
                                       {"Microsoft", 0x1414},
                                       {"Pensando", 0x1dd8},
                                       {"QLogic", 0x1077}}};

bool is_id(std::string_view word) { return word.size() == 4 && is_hex(word); }

std::uint16_t id_of(std::string_view word) {
  return static_cast<std::uint16_t>(leading_number(word, 16));
}

/// A card's other functions are for audio and USB.
bool is_named_like_gpu(const pci_function& function) {
  if (!function.address.ends_with(".0") || describes(function, {"Audio", "ridge", "NVSwitch"}))
    return false;
  const bool has_only_id =
      function.device != 0 && (describes(function, {"Device "}) || !describes(function, {" "}));
  const int family = function.device >> 8;
  switch (function.vendor) {
    case vendor::nvidia:
      return !is_one_of(function.device, {0x1ac2, 0x1af1, 0x22a3}) &&
             !describes(function, {"MCP", "nForce", "CK804"});
    case vendor::amd_graphics:
      return (has_only_id && !function.address.starts_with("0000:00:")) ||
             describes(function, {"Radeon", "Instinct", "FirePro", "Navi", "Vega", "Arcturus",
                                  "Aldebaran", "Aqua Vanjaram"});
    case vendor::intel:
      return describes(function,
                       {"[Arc", "Data Center GPU", "Ponte Vecchio", "DG1", "DG2", "Battlemage"}) ||
             (has_only_id && (family == 0x56 || function.device >> 4 == 0x0bd ||
                              function.device >> 5 == 0xe200 >> 5));
    default:
      return false;
  }
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    if (end > 0) lines.push_back(text.substr(0, std::min(end, longest_line)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::uint16_t class_named(std::string_view kind) {
  std::uint16_t found = look_up(class_names, kind).value_or(0);
  for (const std::string_view word : split(kind, " []")) {
    if (is_id(word)) found = id_of(word);
  }
  return found;
}

void parse_device_name(std::string_view name, pci_function& function) {
  function.description = trim(name.substr(0, std::min(name.find("(rev "), name.find("(prog-if"))));
  function.vendor = look_up(vendor_names, name).value_or(0);
  std::string_view previous;
  for (const std::string_view word : split(name, " []")) {
    if (word.size() == 9 && word[4] == ':' && is_id(word.substr(0, 4)) && is_id(word.substr(5))) {
      function.vendor = id_of(word);
      function.device = id_of(word.substr(5));
    } else if (previous == "Device" && is_id(word)) {
      function.device = id_of(word);  // pci.ids has no name for it.
    }
    previous = word;
  }
}

std::uint16_t class_implied(const pci_function& function) {
  if (is_named_like_gpu(function)) return pci_class::three_d;
  if (function.vendor == vendor::mellanox) {
    const bool manages_the_soc =
        function.device >> 8 == 0xc2 || describes(function, {"Management", "ridge"});
    return manages_the_soc ? 0 : pci_class::other_network;
  }
  if (describes(function, {"InfiniBand", "HFI"}) ||
      (function.vendor == vendor::intel && is_one_of(function.device, {0x24f0, 0x24f1}))) {
    return pci_class::infiniband;
  }
  pci_function as_nic = function;
  as_nic.class_id = pci_class::ethernet;
  return offers_rdma(as_nic) && !describes(function, {"iSCSI", "FCoE"}) ? as_nic.class_id : 0;
}

}  // namespace hmm_p2p::doctor
