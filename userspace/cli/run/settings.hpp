// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/touch_rate.hpp"

#include <map>
#include <string>

namespace hmm_p2p::run {

using environment = std::map<std::string, std::string>;

/// What the preloaded library does. It travels in the program's environment.
struct settings {
  [[nodiscard]] static settings from_environment();
  /// The variables to set for a program, LD_PRELOAD among them.
  [[nodiscard]] environment to_environment() const;

  bool dmabuf = false;
  touch_rate touch = touch_once;
  std::string gpu{};
  std::string report_path{};  ///< empty for a summary on standard error
  bool as_is = false;         ///< open no GPU, and move nothing
  bool odp_p2p = false;       ///< add `access_odp_p2p` to each ODP registration
  std::string save_path{};    ///< where the GPU's view of each region goes, if anywhere
  bool all_odp = false;       ///< register on demand what the program would pin
};

}  // namespace hmm_p2p::run
