// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

namespace hmm_p2p {

/// A family of GPUs. gpu_registry.cpp lists those that were built.
struct gpu_backend {
  void (*survey)(gpu_survey& found);
  std::unique_ptr<gpu> (*open)(const gpu_info& surveyed);
};

extern const gpu_backend testgpu_backend;
/// CUDA or HIP, whichever the library was built for.
extern const gpu_backend cuda_backend;

}  // namespace hmm_p2p
