// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>

#include "gpu_backend.hpp"

#include <array>

namespace hmm_p2p {
namespace {

constexpr std::array backends{
    &testgpu_backend,
#ifdef HMM_P2P_CUDA_BACKEND
    &cuda_backend,
#endif
};

}  // namespace

gpu_survey survey_gpus() {
  gpu_survey found;
  for (const gpu_backend* backend : backends) backend->survey(found);
  return found;
}

std::unique_ptr<gpu> open_gpu(const std::string& name) {
  std::string message = name.empty() ? "no GPU found" : "no GPU is named '" + name + "'";
  for (const gpu_backend* backend : backends) {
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

}  // namespace hmm_p2p
