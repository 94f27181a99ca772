// SPDX-License-Identifier: GPL-2.0
#include "render_nodes.hpp"

#include "../src/system_files.hpp"

#include <unistd.h>

#include <climits>

namespace hmm_p2p::xe {
namespace {

/// The last component of a link's target, or nothing.
std::string target_name(const std::string& link) {
  std::string target(PATH_MAX, '\0');
  const ssize_t length = ::readlink(link.c_str(), target.data(), target.size());
  target.resize(length < 0 ? 0 : length);
  return target.substr(target.rfind('/') + 1);
}

}  // namespace

std::vector<render_node> find_render_nodes(const std::string& root) {
  const std::string listed = root + "/sys/class/drm/renderD";
  const std::string files = root + "/dev/dri/renderD";
  std::vector<render_node> found;
  for (const unsigned number : numbered_paths(listed)) {
    const std::string device = listed + std::to_string(number) + "/device";
    if (target_name(device + "/driver") != "xe") continue;
    found.push_back(
        {"xe" + std::to_string(found.size()), files + std::to_string(number), target_name(device)});
  }
  return found;
}

}  // namespace hmm_p2p::xe
