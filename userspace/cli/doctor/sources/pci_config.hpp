// SPDX-License-Identifier: GPL-2.0
// Config space through libpci, on this machine or in a hex dump.
#pragma once

#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

/// A function, with what is needed to find its place in the tree.
struct unplaced_function {
  pci_function facts;
  std::optional<unsigned> secondary_bus;
  std::optional<unsigned> port_type;  ///< PCI_EXP_TYPE_*
  bool on_root_bus = false;           ///< the source says so outright
};

/// Adds what config space and sysfs tell about each function of this machine.
void read_live_config(std::vector<pci_function>& functions);

/// `dump` is in the form that `lspci -D -x` prints. What it lacks stays as it was in `functions`.
void read_dumped_config(const std::string& dump, std::vector<unplaced_function>& functions);

}  // namespace hmm_p2p::doctor
