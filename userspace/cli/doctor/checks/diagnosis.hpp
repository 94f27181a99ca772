// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/checks/finding.hpp"
#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

enum class verdict { unknown, direct, migrates, broken };

[[nodiscard]] std::string_view to_string(verdict result);
/// What a file was made by, as people call it.
[[nodiscard]] std::string_view to_string(source origin);

struct device_report {
  std::string name;
  std::string address;
  std::string model;
  findings evidence;
};

struct pair_report {
  std::size_t gpu = 0;
  std::size_t nic = 0;
  distance length = distance::unknown;
  verdict result = verdict::unknown;
  std::string reason;
  std::vector<std::string> broken_directions;  ///< "write", "read"
  std::string fix;                             ///< the narrowest next step, if there is one
  findings evidence;                           ///< what concerns this pair alone
  unsigned rank = 0;                           ///< of two pairs, the lower is the better choice
};

struct diagnosis {
  source origin = source::live;
  std::string message;  ///< why there is no pair
  findings evidence;    ///< what concerns the whole machine
  std::vector<device_report> gpus;
  std::vector<device_report> nics;
  std::vector<pair_report> pairs;

  /// The findings on the machine, the GPU, the NIC and the pair, in that order.
  [[nodiscard]] findings all_evidence(const pair_report& pair) const;
};

[[nodiscard]] diagnosis diagnose(const machine& facts);

}  // namespace hmm_p2p::doctor
