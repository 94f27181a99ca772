// SPDX-License-Identifier: GPL-2.0
#include "run/settings.hpp"

#include <hmm_p2p/error.hpp>

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace hmm_p2p::run {
namespace {

constexpr const char* memory_variable = "HMM_P2P_RUN_MEMORY";
constexpr const char* touch_variable = "HMM_P2P_RUN_GPU_TOUCH";
constexpr const char* gpu_variable = "HMM_P2P_RUN_GPU";
constexpr const char* report_variable = "HMM_P2P_RUN_REPORT";
constexpr const char* odp_p2p_variable = "HMM_P2P_RUN_ODP_P2P";
constexpr const char* save_variable = "HMM_P2P_RUN_SAVE_REGIONS";
constexpr const char* all_odp_variable = "HMM_P2P_RUN_ALL_ODP";

std::string variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

std::string preload_path() {
  std::array<char, PATH_MAX> buffer{};
  if (::realpath("/proc/self/exe", buffer.data()) == nullptr) throw_errno("find this program");
  std::string path = buffer.data();
  path.replace(path.rfind('/') + 1, std::string::npos, HMM_P2P_PRELOAD_FROM_BINDIR);
  if (::access(path.c_str(), R_OK) != 0) throw_errno("read " + path);
  if (path.find_first_of(" :") != std::string::npos) {
    throw error(EINVAL, "LD_PRELOAD cannot hold a path with a space or a colon: " + path);
  }
  return path;
}

}  // namespace

settings settings::from_environment() {
  return {.dmabuf = variable(memory_variable) == "dmabuf",
          .touch = touch_rate::parse(variable(touch_variable, "once")),
          .gpu = variable(gpu_variable),
          .report_path = variable(report_variable),
          .as_is = variable(memory_variable) == "as-is",
          .odp_p2p = variable(odp_p2p_variable) == "1",
          .save_path = variable(save_variable),
          .all_odp = variable(all_odp_variable) == "1"};
}

environment settings::to_environment() const {
  const std::string earlier = variable("LD_PRELOAD");
  const char* moved_or_not = as_is ? "as-is" : "odp";
  return {
      {"LD_PRELOAD", earlier.empty() ? preload_path() : earlier + ":" + preload_path()},
      // libmlx5 would copy small payloads out of the CQE with the CPU.
      {"MLX5_SCATTER_TO_CQE", "0"},
      {memory_variable, dmabuf ? "dmabuf" : moved_or_not},
      {touch_variable, touch.to_string()},
      {gpu_variable, gpu},
      {report_variable, report_path},
      {odp_p2p_variable, odp_p2p ? "1" : "0"},
      {save_variable, save_path},
      {all_odp_variable, all_odp ? "1" : "0"},
  };
}

}  // namespace hmm_p2p::run
