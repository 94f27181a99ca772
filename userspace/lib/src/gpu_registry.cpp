// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>

#include "gpu_backend.hpp"

#include <array>

namespace hmm_p2p {
namespace {

// The first GPU is a real driver's if there is one. amdkfd gives a GPU to one runtime in a process,
// and HIP takes them all as soon as it lists them.
constexpr std::array backends{
#ifdef HMM_P2P_CUDA_BACKEND
    &cuda_backend,
#endif
#ifndef HMM_P2P_HIP
    &kfd_backend,
#endif
#ifdef HMM_P2P_XE_BACKEND
    &xe_backend,
#endif
    &testgpu_backend,
};

}  // namespace

std::span<const gpu_backend* const> built_backends() noexcept { return backends; }

gpu_survey survey_gpus() {
  gpu_survey found;
  for (const gpu_backend* backend : backends) backend->survey(found);
  return found;
}

std::unique_ptr<gpu> open_among(std::span<const gpu_backend* const> candidates,
                                const std::string& name) {
  std::string message = name.empty() ? "no GPU found" : "no GPU is named '" + name + "'";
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
  }
  throw error(ENODEV, message);
}

std::unique_ptr<gpu> open_gpu(const std::string& name) { return open_among(backends, name); }

}  // namespace hmm_p2p
