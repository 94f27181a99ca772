// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/bytes.hpp"
#include "device/unique_fd.hpp"

namespace pci_model {

using NamedCounters = std::vector<std::pair<std::string_view, u64>>;

// Opened at the start, so that a bad path fails before the run and not after it.
class StatsFile {
 public:
  explicit StatsFile(std::string path);

  void write(const NamedCounters& counters) const;

 private:
  std::string path_;
  UniqueFd file_;
};

}  // namespace pci_model
