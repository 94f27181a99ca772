// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <vector>

namespace hmm_p2p::xe {

struct render_node {
  std::string name;  ///< "xe0"
  std::string path;  ///< "/dev/dri/renderD128"
  std::string pci_address;
};

/// Those that xe drives, by sysfs. Paths are taken from below `root`.
[[nodiscard]] std::vector<render_node> find_render_nodes(const std::string& root = {});

}  // namespace hmm_p2p::xe
