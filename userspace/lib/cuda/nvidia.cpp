// SPDX-License-Identifier: GPL-2.0
#include "vendor.hpp"

#include <hmm_p2p/error.hpp>

#include <cuda.h>

#include <tuple>

namespace hmm_p2p::cuda::vendor {
namespace {

/// Linking to libcuda would keep the program from starting where there is no driver.
template <typename Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned interface_version = 12000;
  const status result =
      cudaGetDriverEntryPointByVersion(name, &function, interface_version, cudaEnableDefault);
#else
  const status result = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  check(result, "look a function up in the NVIDIA driver");
  if (function == nullptr) throw error(ENOTSUP, std::string("the NVIDIA driver lacks ") + name);
  return reinterpret_cast<Function*>(function);
}
#define DRIVER_FUNCTION(name) driver_function<decltype(name)>(#name)

void check_driver(CUresult result, const std::string& action) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  DRIVER_FUNCTION(cuGetErrorString)(result, &reason);
  throw error(result == CUDA_ERROR_NOT_SUPPORTED ? ENOTSUP : EIO,
              "cannot " + action + ": " + (reason != nullptr ? reason : "unknown driver error"));
}

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "query the GPU");
  return value;
}

bool has_primary_context(int ordinal) {
  static const auto get_device = DRIVER_FUNCTION(cuDeviceGet);
  static const auto get_state = DRIVER_FUNCTION(cuDevicePrimaryCtxGetState);
  CUdevice device = 0;
  unsigned flags = 0;
  int active = 0;
  check_driver(get_device(&device, ordinal), "query the GPU");
  check_driver(get_state(device, &flags, &active), "query the GPU");
  return active != 0;
}

}  // namespace

std::string missing_driver() {
  int version = 0;
  check(cudaDriverGetVersion(&version), "query the NVIDIA driver");
  return version == 0 ? "no NVIDIA driver is installed" : "";
}

const char* control_file() { return "/dev/nvidiactl"; }

// cudaSetDevice() creates the device's primary context, which takes VRAM, and makes that current in
// place of any context of the application's own. So it cannot undo itself.
std::function<void()> remember_selection() {
  static const auto get_current = DRIVER_FUNCTION(cuCtxGetCurrent);
  static const auto set_current = DRIVER_FUNCTION(cuCtxSetCurrent);
  const int ordinal = selected_device();
  CUcontext current = nullptr;
  check_driver(get_current(&current), "ask which GPU is selected");
  const bool can_select_again = current == nullptr && has_primary_context(ordinal);
  return [ordinal, can_select_again, current] {
    if (can_select_again) std::ignore = cudaSetDevice(ordinal);
    std::ignore = set_current(current);
  };
}

bool exports_dmabuf(int ordinal) {
  CUdevice device = 0;
  int supported = 0;
  check_driver(DRIVER_FUNCTION(cuDeviceGet)(&device, ordinal), "query the GPU");
  check_driver(DRIVER_FUNCTION(cuDeviceGetAttribute)(&supported,
                                                     CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, device),
               "query the GPU");
  return supported != 0;
}

file_descriptor export_dmabuf(byte_span vram) {
  int fd = -1;
  check_driver(DRIVER_FUNCTION(cuMemGetHandleForAddressRange)(
                   &fd, address_of(vram), vram.size(), CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0),
               "export VRAM as a dma-buf");
  return file_descriptor(fd);
}

origin origin_of(const void* address) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, address), "look an address up");
  if (found.type == cudaMemoryTypeUnregistered) return origin::system;
  return found.type == cudaMemoryTypeManaged ? origin::managed : origin::pinned;
}

status prefetch(byte_span bytes, std::optional<int> ordinal, stream queue) {
#if CUDART_VERSION >= 13000
  cudaMemLocation where{};
  where.type = ordinal ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost;
  where.id = ordinal.value_or(0);
  return cudaMemPrefetchAsync(bytes.data(), bytes.size(), where, 0, queue);
#else
  return cudaMemPrefetchAsync(bytes.data(), bytes.size(), ordinal.value_or(cudaCpuDeviceId), queue);
#endif
}

// NVIDIA documents these for mappings that its GPUDirect RDMA calls make, such as a dma-buf's. We
// assume that they hold for an alias too.
std::function<void()> remote_write_flusher(int ordinal) {
  if (attribute(cudaDevAttrGPUDirectRDMAWritesOrdering, ordinal) >=
      cudaGPUDirectRDMAWritesOrderingOwner) {
    return {};
  }
  if ((attribute(cudaDevAttrGPUDirectRDMAFlushWritesOptions, ordinal) &
       cudaFlushGPUDirectRDMAWritesOptionHost) == 0) {
    // This orders the writes for work submitted afterwards, though not for a running kernel.
    return [] { check(cudaStreamSynchronize(cudaStreamPerThread), "flush remote writes"); };
  }
  return [] {
    check(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                                             cudaFlushGPUDirectRDMAWritesToOwner),
          "flush remote writes");
  };
}

}  // namespace hmm_p2p::cuda::vendor
