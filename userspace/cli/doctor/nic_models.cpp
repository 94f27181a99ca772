// SPDX-License-Identifier: GPL-2.0
#include "doctor/nic_models.hpp"

#include "doctor/devices.hpp"

#include <array>

namespace hmm_p2p::doctor {
namespace {

struct id_range {
  std::uint16_t vendor;
  std::uint16_t first;
  std::uint16_t last;
};

constexpr auto rdma_ethernet_ids = std::to_array<id_range>({
    // Broadcom: bnxt_re
    {0x14e4, 0x1605, 0x1606},
    {0x14e4, 0x1614, 0x1614},
    {0x14e4, 0x16c0, 0x16c1},
    {0x14e4, 0x16ce, 0x16cf},
    {0x14e4, 0x16d6, 0x16d9},
    {0x14e4, 0x16df, 0x16df},
    {0x14e4, 0x16e2, 0x16e3},
    {0x14e4, 0x16e5, 0x16e5},
    {0x14e4, 0x16eb, 0x16eb},
    {0x14e4, 0x16ed, 0x16ed},
    {0x14e4, 0x16ef, 0x16f1},
    {0x14e4, 0x1750, 0x1752},
    {0x14e4, 0x1760, 0x1763},
    {0x14e4, 0x1803, 0x1805},
    {0x14e4, 0x1807, 0x1807},
    {0x14e4, 0x1809, 0x1809},
    {0x14e4, 0x1819, 0x1819},
    {0x14e4, 0xd802, 0xd804},
    // Intel X722, E810 to E830 and IPUs: irdma
    {0x8086, 0x124c, 0x124f},
    {0x8086, 0x12d1, 0x12de},
    {0x8086, 0x1452, 0x1452},
    {0x8086, 0x151d, 0x151d},
    {0x8086, 0x1591, 0x1593},
    {0x8086, 0x1599, 0x159b},
    {0x8086, 0x188a, 0x189a},
    {0x8086, 0x37ce, 0x37d4},
    {0x8086, 0x579c, 0x579f},
    // QLogic FastLinQ: qedr
    {0x1077, 0x1634, 0x1634},
    {0x1077, 0x1644, 0x1644},
    {0x1077, 0x1654, 0x1656},
    {0x1077, 0x1664, 0x1664},
    {0x1077, 0x8070, 0x8070},
    {0x1077, 0x8090, 0x8090},
    // Chelsio T4 to T6, whose function 4 is the NIC: cxgb4
    {0x1425, 0x4400, 0x44ff},
    {0x1425, 0x5400, 0x54ff},
    {0x1425, 0x6400, 0x64ff},
    // Huawei: hns
    {0x19e5, 0xa222, 0xa228},
    {0x19e5, 0xa22f, 0xa22f},
    // Emulex Skyhawk: ocrdma
    {0x10df, 0x0720, 0x0720},
    {0x10df, 0x0728, 0x0728},
    {0x1d0f, 0xefa0, 0xefaf},  // Amazon: efa
    {0x1dd8, 0x1002, 0x1003},  // AMD Pensando: ionic
    {0x1ded, 0x107f, 0x107f},  // Alibaba: erdma
    {0x1414, 0x00b9, 0x00ba},  // Microsoft: mana
    {0x1137, 0x00cf, 0x00cf},  // Cisco: usnic
    {0x15ad, 0x0820, 0x0820},  // VMware: vmw_pvrdma
});

/// "rdmap" and "iwp" are udev's names for EFA and iWARP, and "opap" for Omni-Path.
constexpr auto other_drivers_names = std::to_array<std::string_view>(
    {"bng_re", "bnxt_re", "cxgb4_", "efa_",  "erdma_", "hfi1_",  "hns_",      "i40iw",
     "ionic_", "irdma",   "iwp",    "mana_", "manae_", "mthca",  "ocrdma",    "opap",
     "qedr",   "qib",     "rdmap",  "rxe",   "siw",    "usnic_", "vmw_pvrdma"});

bool has_other_drivers_name(std::string_view name) {
  return std::ranges::any_of(other_drivers_names,
                             [&](auto start) { return name.starts_with(start); });
}

bool is_network(const pci_function& function) {
  return is_one_of(function.class_id, {pci_class::ethernet, pci_class::other_network});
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

}  // namespace

bool is_rdma_adapter(const pci_function& function) {
  using namespace pci_class;
  return is_one_of(function.class_id, {infiniband, serial_infiniband, fabric}) ||
         (function.vendor == vendor::mellanox && is_network(function));
}

bool offers_rdma(const pci_function& function) {
  if (!is_network(function)) return false;
  const auto has_its_id = [&](const id_range& ids) {
    return ids.vendor == function.vendor && ids.first <= function.device &&
           function.device <= ids.last;
  };
  if (std::ranges::any_of(rdma_ethernet_ids, has_its_id)) return true;
  if (describes(function, {"Unified Wire Ethernet"})) return function.address.ends_with(".4");
  return describes(
      function, {"RDMA", "BCM5745", "BCM5750", "BCM5760", "BCM5880", "X722", "E810", "E822", "E823",
                 "E825", "E830", "Infrastructure Data Path", "FastLinQ", "Elastic Fabric Adapter",
                 "DSC Ethernet", "NIC (Skyhawk", "VIC Userspace"});
}

bool is_verbs_name(std::string_view name) {
  // "ib0" and "ibs1" can be IPoIB interfaces as well.
  return name.starts_with("mlx") || name.starts_with("ibp") || name.starts_with("roce") ||
         has_other_drivers_name(name);
}

void identify_nic(nic_facts& nic, const pci_function* function) {
  if (nic.name.starts_with("mlx4_") || (function != nullptr && predates_connect_ib(*function))) {
    nic.mlx5 = false;
    nic.odp = nic.odp.value_or(false);
  } else if (nic.name.starts_with("mlx5_")) {
    nic.mlx5 = true;
  } else if (function != nullptr && function->vendor != 0) {
    nic.mlx5 = function->vendor == vendor::mellanox;
  } else if (has_other_drivers_name(nic.name) || (function != nullptr && offers_rdma(*function))) {
    nic.mlx5 = false;
  }
}

}  // namespace hmm_p2p::doctor
