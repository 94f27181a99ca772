// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

namespace hmm_p2p {

/// A family of GPUs. gpu_registry.cpp lists those that were built.
struct gpu_backend {
  void (*survey)(gpu_survey& found);
  std::unique_ptr<gpu> (*open)(const gpu_info& surveyed);
};

/// Records why a GPU is not listed. The problem's text starts with `label`.
void note_unusable(gpu_survey& found, const std::string& name, const std::string& label,
                   const error& failure);

/// For a runtime that calls a device file which it may not open "no device".
void note_if_forbidden(gpu_survey& found, const std::string& backend, const std::string& path);

extern const gpu_backend testgpu_backend;
extern const gpu_backend kfd_backend;
extern const gpu_backend xe_backend;
/// CUDA or HIP, whichever the library was built for.
extern const gpu_backend cuda_backend;

/// In the order in which their GPUs are listed.
[[nodiscard]] std::span<const gpu_backend* const> built_backends() noexcept;

/// open_gpu(), which surveys no back end after the one that has the GPU.
[[nodiscard]] std::unique_ptr<gpu> open_among(std::span<const gpu_backend* const> candidates,
                                              const std::string& name);

}  // namespace hmm_p2p
