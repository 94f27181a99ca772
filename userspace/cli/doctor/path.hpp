// SPDX-License-Identifier: GPL-2.0
// The way between a GPU and a NIC.
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

[[nodiscard]] std::string_view to_string(distance length);

struct path {
  distance length = distance::unknown;
  /// Both ends and the bridges between them. Empty if the source has no tree.
  std::vector<const pci_function*> functions;

  [[nodiscard]] bool shares_a_bridge() const {
    return length == distance::pix || length == distance::pxb;
  }
};

[[nodiscard]] path path_of(const machine& facts, const pair_facts& pair);

/// Whether the function sends peer traffic up to the root complex.
[[nodiscard]] bool redirects(const pci_function& function);

/// Whether the kernel's P2PDMA core trusts the host bridges of this pair, by the rule of Linux 7.3.
[[nodiscard]] std::optional<bool> kernel_trusts_host_bridge(const machine& facts,
                                                            const pair_facts& pair);

}  // namespace hmm_p2p::doctor
