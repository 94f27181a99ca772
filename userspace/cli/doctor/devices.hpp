// SPDX-License-Identifier: GPL-2.0
// Which PCI functions are GPUs and RDMA NICs, and what their identity alone tells.
#pragma once

#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

namespace vendor {
inline constexpr std::uint16_t amd_graphics = 0x1002;
inline constexpr std::uint16_t nvidia = 0x10de;
inline constexpr std::uint16_t mellanox = 0x15b3;
inline constexpr std::uint16_t google = 0x1ae0;
inline constexpr std::uint16_t intel = 0x8086;
}  // namespace vendor

namespace pci_class {
inline constexpr std::uint16_t ethernet = 0x0200;
inline constexpr std::uint16_t infiniband = 0x0207;
inline constexpr std::uint16_t other_network = 0x0280;
inline constexpr std::uint16_t vga = 0x0300;
inline constexpr std::uint16_t three_d = 0x0302;
inline constexpr std::uint16_t other_display = 0x0380;
inline constexpr std::uint16_t bridge = 0x0604;
inline constexpr std::uint16_t serial_infiniband = 0x0c06;
inline constexpr std::uint16_t accelerator = 0x1200;
}  // namespace pci_class

/// Adds the GPUs and NICs in `facts.pci` that no driver has announced, fills in what the identity
/// of each one implies, and pairs every GPU with every NIC.
void complete_devices(machine& facts);

/// Whether some NIC lets a region ask for the direct path.
[[nodiscard]] bool can_ask(const machine& facts);

[[nodiscard]] std::string pci_address(unsigned domain, unsigned bus, unsigned slot,
                                      unsigned function);
[[nodiscard]] std::optional<std::size_t> find_function(const machine& facts,
                                                       const std::string& address);

/// Null if the source does not place the device on PCI.
template <typename Device>
[[nodiscard]] const pci_function* function_of(const machine& facts, const Device& device) {
  return device.pci ? &facts.pci[*device.pci] : nullptr;
}

}  // namespace hmm_p2p::doctor
