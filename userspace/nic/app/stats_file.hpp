// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>

#include "base/counters.hpp"
#include "device/unique_fd.hpp"

namespace mlx5_model {

// Opened at the start, so that a bad path fails before the run and not after it.
class StatsFile {
 public:
  explicit StatsFile(std::string path);

  void write(const Counters& counters) const;

 private:
  std::string path_;
  UniqueFd file_;
};

}  // namespace mlx5_model
