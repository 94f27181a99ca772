// SPDX-License-Identifier: GPL-2.0
// Whether the kernel's P2PDMA core lets peer traffic cross the host bridges, by the rule of Linux
// 7.3: on any AMD Zen CPU, and otherwise if the first device of each root bus is on its list.
#pragma once

#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

class host_bridges {
 public:
  explicit host_bridges(const machine& facts);

  /// Empty if the source does not show enough. Either end may be null.
  [[nodiscard]] std::optional<bool> trusted(const pci_function* gpu, const pci_function* nic) const;

  /// A later one overrules an earlier one on the same bus.
  enum class trust { unknown, never, within_one_bridge, always };

 private:
  [[nodiscard]] trust of_bus(const std::string& root_bus) const;

  bool is_zen_ = false;
  std::map<std::string, trust> buses_;
  trust otherwise_ = trust::unknown;  ///< of a root bus that does not tell
};

}  // namespace hmm_p2p::doctor
