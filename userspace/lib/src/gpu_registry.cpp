// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>

#include "gpu_backend.hpp"

#include <unistd.h>

#include <array>

namespace hmm_p2p {
namespace {

// The first GPU is a real driver's if there is one. amdkfd gives a GPU to one runtime in a process,
// and HIP takes them all as soon as it lists them.
constexpr std::array backends{
#ifdef HMM_P2P_CUDA_BACKEND
    &cuda_backend,
#endif
#if defined(HMM_P2P_KFD_BACKEND) && !defined(HMM_P2P_HIP)
    &kfd_backend,
#endif
#ifdef HMM_P2P_XE_BACKEND
    &xe_backend,
#endif
    &testgpu_backend,
};

}  // namespace

std::span<const gpu_backend* const> built_backends() noexcept { return backends; }

void note_unusable(gpu_survey& found, const std::string& name, const std::string& label,
                   const error& failure) {
  found.problems.push_back(label + ": " + failure.what());
  if (failure.code() == EACCES || failure.code() == EPERM) found.forbidden.emplace(name, failure);
}

void note_if_forbidden(gpu_survey& found, const std::string& backend, const std::string& path) {
  if (::access(path.c_str(), R_OK | W_OK) == 0 || errno == ENOENT) return;
  try {
    throw_errno("open " + path);
  } catch (const error& failure) {
    note_unusable(found, backend + "0", backend, failure);
  }
}

gpu_survey survey_gpus() {
  gpu_survey found;
  for (const gpu_backend* backend : backends) backend->survey(found);
  return found;
}

std::unique_ptr<gpu> open_among(std::span<const gpu_backend* const> candidates,
                                const std::string& name) {
  std::string message = name.empty() ? "no GPU found" : "no GPU is named '" + name + "'";
  // The address of a GPU that cannot be opened is not known.
  const bool may_be_any = name.empty() || name.find(':') != std::string::npos;
  std::optional<error> forbidden;
  for (const gpu_backend* backend : candidates) {
    gpu_survey found;
    backend->survey(found);
    for (const gpu_info& candidate : found.gpus) {
      if (name.empty() || name == candidate.name || name == candidate.pci_address) {
        return backend->open(candidate);
      }
      message += "; found " + candidate.name;
    }
    for (const std::string& problem : found.problems) message += "; " + problem;
    for (const auto& [its_name, failure] : found.forbidden) {
      if (!forbidden && (may_be_any || name == its_name)) forbidden = failure;
    }
  }
  if (forbidden) throw error(*forbidden);
  throw error(ENODEV, message);
}

std::unique_ptr<gpu> open_gpu(const std::string& name) { return open_among(backends, name); }

}  // namespace hmm_p2p
