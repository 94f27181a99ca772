// SPDX-License-Identifier: GPL-2.0
// Which PCI functions are GPUs and RDMA NICs, and what their identity alone tells.
#pragma once

#include "doctor/machine.hpp"

#include <algorithm>
#include <string_view>

namespace hmm_p2p::doctor {

namespace vendor {
inline constexpr std::uint16_t amd_graphics = 0x1002;
inline constexpr std::uint16_t amd = 0x1022;
inline constexpr std::uint16_t nvidia = 0x10de;
inline constexpr std::uint16_t mellanox = 0x15b3;
inline constexpr std::uint16_t amazon = 0x1d0f;
inline constexpr std::uint16_t google = 0x1ae0;
inline constexpr std::uint16_t intel = 0x8086;
}  // namespace vendor

namespace pci_class {
inline constexpr std::uint16_t ethernet = 0x0200;
inline constexpr std::uint16_t infiniband = 0x0207;
inline constexpr std::uint16_t fabric = 0x0208;
inline constexpr std::uint16_t other_network = 0x0280;
inline constexpr std::uint16_t vga = 0x0300;
inline constexpr std::uint16_t three_d = 0x0302;
inline constexpr std::uint16_t other_display = 0x0380;
inline constexpr std::uint16_t bridge = 0x0604;
inline constexpr std::uint16_t serial_infiniband = 0x0c06;
inline constexpr std::uint16_t accelerator = 0x1200;
}  // namespace pci_class

template <typename Value>
[[nodiscard]] bool is_one_of(Value value,
                             std::initializer_list<std::type_identity_t<Value>> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

/// Whether the function's description has one of `names` in it.
[[nodiscard]] bool describes(const pci_function& function,
                             std::initializer_list<std::string_view> names);

/// Fills in what the identity of the devices implies, where `facts` leaves it open.
void identify_devices(machine& facts);

/// Adds the GPUs and NICs in `facts.pci` that no driver has announced, identifies them,
/// and pairs every GPU with every NIC.
void complete_devices(machine& facts);

/// The function whose link is the one in the slot. On a card with a PCIe switch of its own, that is
/// the switch's upstream port, since the device's link lies inside the card.
[[nodiscard]] const pci_function& at_slot(const machine& facts, const pci_function& device);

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
