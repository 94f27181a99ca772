// SPDX-License-Identifier: GPL-2.0
// What the facts mean. Each check looks at one thing, and none decides a verdict.
#pragma once

#include "doctor/checks/finding.hpp"
#include "doctor/host_bridges.hpp"
#include "doctor/path.hpp"

namespace hmm_p2p::doctor {

inline constexpr const char* ask_for_listing = "give the output of sudo lspci -vvv";

[[nodiscard]] findings check_machine(const machine& facts);
[[nodiscard]] findings check_gpu(const machine& facts, const gpu_facts& gpu);
[[nodiscard]] findings check_nic(const machine& facts, const nic_facts& nic);
/// The link in the device's slot, if the source shows it.
[[nodiscard]] findings check_link(const machine& facts, const pci_function& device, bool is_gpu);
[[nodiscard]] findings check_probes(const pair_facts& pair, source origin);

/// Whether an error's text says that this user may not open a device.
[[nodiscard]] bool was_denied(std::string_view problem);

/// The checks on a pair's path. What they advise depends on the machine's other pairs too.
class path_checker {
 public:
  explicit path_checker(const machine& facts);

  /// `index` is a pair's place in machine::pairs.
  [[nodiscard]] const path& way(std::size_t index) const { return ways_[index]; }
  [[nodiscard]] findings check(std::size_t index) const;

 private:
  [[nodiscard]] finding check_route(std::size_t index) const;
  [[nodiscard]] std::optional<finding> check_distance(std::size_t index) const;

  const machine& facts_;
  host_bridges bridges_;
  std::vector<path> ways_;
  std::map<std::size_t, std::size_t> nearest_;  ///< each GPU's nearest pair with a capable NIC
  std::string acs_advice_;
};

/// Whether nothing that is known of the NIC keeps it from the direct path.
[[nodiscard]] inline bool is_capable(const nic_facts& nic) {
  return nic.mlx5 != false && nic.odp != false;
}

}  // namespace hmm_p2p::doctor
