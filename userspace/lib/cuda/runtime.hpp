// SPDX-License-Identifier: GPL-2.0
// The CUDA and HIP runtimes under one set of names: GPU_API(Malloc) is cudaMalloc or hipMalloc.
#pragma once

#include <hmm_p2p/gpu.hpp>

#ifdef HMM_P2P_HIP
#include <hip/hip_runtime_api.h>
#define GPU_API(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU_API(name) cuda##name
#endif

namespace hmm_p2p::cuda {

using status = GPU_API(Error_t);
using stream = GPU_API(Stream_t);

#ifdef HMM_P2P_HIP
inline constexpr std::string_view backend_name = "hip";
using device_properties = hipDeviceProp_t;
#else
inline constexpr std::string_view backend_name = "cuda";
using device_properties = cudaDeviceProp;
#endif

/// Throws "cannot `action`: <the runtime's reason>" unless `result` is a success.
void check(status result, const char* action);

/// The runtime's number for a GPU of this back end.
[[nodiscard]] int ordinal_of(const gpu_info& surveyed);

[[nodiscard]] int selected_device();

/// All but `dmabuf_export`, which the properties do not tell.
[[nodiscard]] std::set<gpu_capability> capabilities_of(const device_properties& properties);

/// Selects a device for this thread, and gives the application its own choice back afterwards.
class device_scope {
 public:
  explicit device_scope(int ordinal);
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() { restore_(); }

 private:
  std::function<void()> restore_;
};

/// All are for the selected device. The GPU reaches pinned RAM at the same address as the CPU.
[[nodiscard]] buffer allocate_pinned(std::size_t size);
[[nodiscard]] buffer allocate_vram(std::size_t size);
[[nodiscard]] buffer allocate_managed(std::size_t size);

}  // namespace hmm_p2p::cuda
