// SPDX-License-Identifier: GPL-2.0
// RDMA NICs, by PCI ID, by the name that lspci prints, and by the name of the verbs device.
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// An InfiniBand or Omni-Path adapter, or any of Mellanox's NICs.
[[nodiscard]] bool is_rdma_adapter(const pci_function& function);

/// Another vendor's Ethernet NIC that has RoCE, iWARP or an RDMA protocol of its own.
[[nodiscard]] bool offers_rdma(const pci_function& function);

/// Whether `name` starts as a driver or udev would name a verbs device.
[[nodiscard]] bool is_verbs_name(std::string_view name);

/// Fills in whether mlx5 drives the NIC, if its name or `function` tells. `function` may be null.
void identify_nic(nic_facts& nic, const pci_function* function);

}  // namespace hmm_p2p::doctor
