// SPDX-License-Identifier: GPL-2.0
#include "topology.hpp"

#include <hmm_p2p/error.hpp>

#include "../src/gpu_backend.hpp"
#include "../src/system_files.hpp"

#include <linux/kfd_sysfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <map>

namespace hmm_p2p::kfd {
namespace {

constexpr unsigned oldest_gfx_version = 90000;
constexpr unsigned first_unknown_gfx_version = 120100;

/// A node's `properties` file: a name and a number on each line.
class properties {
 public:
  explicit properties(const std::string& path) {
    std::ifstream file(path);
    std::string name;
    for (std::uint64_t value = 0; file >> name >> value;) values_[name] = value;
  }

  [[nodiscard]] std::uint64_t operator[](const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw error(EIO, "sysfs does not give its " + name);
    return found->second;
  }

 private:
  std::map<std::string, std::uint64_t> values_;
};

std::string gfx_name(unsigned version) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "gfx%u%x%x", version / 10000, version / 100 % 100,
                version % 100);
  return text.data();
}

/// sysfs does not tell these from cards. Their "VRAM" is a part of RAM.
bool is_integrated(unsigned version) {
  constexpr std::array single{90002U, 90012U, 100103U, 100303U, 100305U, 100306U, 110003U};
  return std::ranges::find(single, version) != single.end() || version / 100 == 1105 ||
         version / 100 == 1107;
}

void require_usable(unsigned version, std::uint64_t capability) {
  const std::string chip = gfx_name(version);
  if (version < oldest_gfx_version) throw error(ENOTSUP, chip + " is too old for shared memory");
  if (version >= first_unknown_gfx_version) {
    throw error(ENOTSUP, "the copy engine of " + chip + " is unknown to this library");
  }
  if (is_integrated(version) || (capability & HSA_CAP_FLAGS_COHERENTHOSTACCESS) != 0) {
    throw error(ENOTSUP, chip + " shares its memory with the CPU, and has no private pages");
  }
}

void require_access(const std::string& path) {
  if (::access(path.c_str(), R_OK | W_OK) != 0) throw_errno("open " + path);
}

std::string address_text(std::uint64_t domain, std::uint64_t location) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", static_cast<unsigned>(domain),
                static_cast<unsigned>(location >> 8 & 0xff),
                static_cast<unsigned>(location >> 3 & 0x1f), static_cast<unsigned>(location & 7));
  return text.data();
}

void locate(node& found, const properties& listed, const std::string& root) {
  const std::string devices = root + "/sys/bus/pci/devices/";
  const std::uint64_t location = listed["location_id"];
  std::string address = address_text(listed["domain"], location);
  // A partition of a card has its own number in place of the PCI function's.
  if (!number_in(devices + address + "/mem_info_vram_total")) {
    address = address_text(listed["domain"], location & ~std::uint64_t{7});
  }
  found.info.pci_address = address;
  found.pci_directory = devices + address;
  const auto vram_size = number_in(found.pci_directory + "/mem_info_vram_total");
  if (!vram_size) throw error(EIO, "sysfs does not give the size of its VRAM");
  found.info.vram_size = *vram_size;
}

/// Without the parameter the driver may be a stock one, or have an alias and no switch for it.
void describe_alias(node& found, const std::string& root) {
  const std::string wanted = first_word_of(root + "/sys/module/amdgpu/parameters/svm_p2p");
  if (wanted.empty()) return;
  found.info.window_size = number_in(found.pci_directory + "/mem_info_vis_vram_total");
  if (wanted == "Y") found.info.capabilities.insert(gpu_capability::peer_alias);
}

void describe(node& found, const std::string& directory, const std::string& root) {
  const properties listed(directory + "/properties");
  found.gfx_version = listed["gfx_target_version"];
  require_usable(found.gfx_version, listed["capability"]);
  found.render_path = root + "/dev/dri/renderD" + std::to_string(listed["drm_render_minor"]);
  require_access(root + "/dev/kfd");
  require_access(found.render_path);

  found.info.backend = backend_name;
  found.info.model = "AMD " + gfx_name(found.gfx_version);
  locate(found, listed, root);
  found.info.capabilities = {gpu_capability::dmabuf_export};
  if ((listed["capability"] & HSA_CAP_SVMAPI_SUPPORTED) != 0) {
    found.info.capabilities.insert(gpu_capability::system_memory);
    describe_alias(found, root);
  }
}

}  // namespace

topology read_topology(const std::string& root) {
  const std::string nodes = root + "/sys/class/kfd/kfd/topology/nodes/";
  topology found;
  unsigned gpus = 0;
  for (const unsigned number : numbered_paths(nodes)) {
    const std::string directory = nodes + std::to_string(number);
    const std::optional<std::uint64_t> id = number_in(directory + "/gpu_id");
    if (id == 0) continue;  // a CPU
    node candidate;
    candidate.info.name = std::string(backend_name) + std::to_string(gpus++);
    try {
      // A device cgroup hides a GPU in this way.
      if (!id) throw_errno("read " + directory + "/gpu_id", EPERM);
      candidate.id = *id;
      describe(candidate, directory, root);
      found.nodes.push_back(candidate);
    } catch (const error& failure) {
      note_unusable(found, candidate.info.name, candidate.info.name, failure);
    }
  }
  if (gpus == 0) found.problems.emplace_back("kfd: amdkfd drives no GPU");
  return found;
}

}  // namespace hmm_p2p::kfd
