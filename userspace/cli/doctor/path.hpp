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
  /// The source shows where the ends meet, or the host bridge of each.
  bool complete = false;

  [[nodiscard]] bool shares_a_bridge() const {
    return length == distance::pix || length == distance::pxb;
  }
};

[[nodiscard]] path path_of(const machine& facts, const pair_facts& pair);

/// Whether the function sends peer traffic up to the root complex.
[[nodiscard]] bool redirects(const pci_function& function);

}  // namespace hmm_p2p::doctor
