// SPDX-License-Identifier: GPL-2.0
#include "lab.hpp"

#include <hmm_p2p/error.hpp>

#include "system.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace hmm_p2p::test {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void require_lab() {
  if (variable("HMM_P2P_LAB") != "1") {
    throw error(ENOTSUP, "this program runs only in the lab's guest: use `scripts/lab vm`");
  }
}

gpu_driver first_gpu_driver() {
  const std::string name = variable("HMM_P2P_GPU");
  if (name == "amdgpu") return gpu_driver::amdgpu;
  return name == "drm" ? gpu_driver::drm : gpu_driver::testgpu;
}

const char* first_gpu() {
  return first_gpu_driver() == gpu_driver::amdgpu ? "kfd0" : full_window_test_gpu;
}

std::uint64_t vram_in_use(const gpu& owner) {
  if (!owner.info().name.starts_with("kfd")) return owner.info().vram_size - owner.free_vram();
  std::uint64_t bytes = 0;
  const std::string process = "/sys/class/kfd/kfd/proc/" + std::to_string(::getpid());
  for (const auto& entry : std::filesystem::directory_iterator(process)) {
    if (entry.path().filename().string().starts_with("vram_")) {
      bytes += std::stoull(read_file(entry.path()));
    }
  }
  return bytes;
}

bool has_route() {
  const std::string topology = variable("HMM_P2P_TOPOLOGY");
  if (topology == "switch" || topology == "host-bridge") return true;
  if (topology == "no-route") return false;
  throw error(EINVAL,
              "HMM_P2P_TOPOLOGY is '" + topology + "', not switch, host-bridge or no-route");
}

bool route_bypasses_an_iommu() {
  return variable("HMM_P2P_TOPOLOGY") == "switch" && variable("HMM_P2P_IOMMU") == "1";
}

bool uses_memory_scheme() { return variable("HMM_P2P_FAULT_SCHEME") == "memory"; }

bool is_hostile() { return !variable("HMM_P2P_HOSTILE").empty(); }

bool maps_neighbours() {
  return uses_memory_scheme() && (is_hostile() || variable("HMM_P2P_NIC") == "connectx-7");
}

nic_model open_model() {
  if (auto model = nic_model::open(lab_nic)) return *model;
  throw error(ENODEV, std::string(lab_nic) + " is missing, or is not mlx5-model");
}

}  // namespace hmm_p2p::test
