// SPDX-License-Identifier: GPL-2.0
// What sysfs says of amdkfd's GPUs. Reading it opens no device.
#pragma once

#include <hmm_p2p/gpu.hpp>

namespace hmm_p2p::kfd {

inline constexpr std::string_view backend_name = "kfd";

struct node {
  gpu_info info;
  std::uint32_t id = 0;       ///< how the ioctls name it
  unsigned gfx_version = 0;   ///< 90010 for gfx90a: major, minor and stepping, in decimal
  std::string render_path;    ///< "/dev/dri/renderD128"
  std::string pci_directory;  ///< in sysfs
};

/// The survey's own list of GPUs is empty.
struct topology : gpu_survey {
  std::vector<node> nodes;
};

/// A GPU that cannot be used keeps its number, so names do not depend on who asks. Paths are taken
/// from below `root`.
[[nodiscard]] topology read_topology(const std::string& root = {});

}  // namespace hmm_p2p::kfd
