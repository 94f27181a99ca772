// SPDX-License-Identifier: GPL-2.0
#include "runtime.hpp"

#include <hmm_p2p/error.hpp>

#include <tuple>

namespace hmm_p2p::cuda {

void check(status result, const char* action) {
  if (result == GPU_API(Success)) return;
  // The runtime would report the same failure again after the next launch.
  std::ignore = GPU_API(GetLastError)();
  const int code = result == GPU_API(ErrorMemoryAllocation) ? ENOMEM
                   : result == GPU_API(ErrorNotSupported)   ? ENOTSUP
                   : result == GPU_API(ErrorInvalidValue)   ? EINVAL
                                                            : EIO;
  throw error(code, std::string("cannot ") + action + ": " + GPU_API(GetErrorString)(result));
}

int ordinal_of(const gpu_info& surveyed) {
  if (surveyed.backend != backend_name) {
    throw error(ENOTSUP, surveyed.name + " is not a " + std::string(backend_name) + " device");
  }
  return std::stoi(surveyed.name.substr(backend_name.size()));
}

device_scope::device_scope(int ordinal) : ordinal_(ordinal) {
  check(GPU_API(GetDevice)(&previous_), "ask which GPU is selected");
  check(GPU_API(SetDevice)(ordinal), "select the GPU");
}

device_scope::~device_scope() {
  if (previous_ != ordinal_) std::ignore = GPU_API(SetDevice)(previous_);
}

buffer allocate_pinned(std::size_t size) {
#ifdef HMM_P2P_HIP
  const auto allocate = [size](void** start) { return hipHostMalloc(start, size, 0); };
  const auto release = [](std::byte* start) { std::ignore = hipHostFree(start); };
#else
  const auto allocate = [size](void** start) { return cudaMallocHost(start, size); };
  const auto release = [](std::byte* start) { std::ignore = cudaFreeHost(start); };
#endif
  void* start = nullptr;
  check(allocate(&start), "allocate pinned RAM");
  return {{static_cast<std::byte*>(start), size}, release};
}

buffer allocate_vram(std::size_t size) {
  void* start = nullptr;
  check(GPU_API(Malloc)(&start, size), "allocate VRAM");
  return {{static_cast<std::byte*>(start), size},
          [](std::byte* owned) { std::ignore = GPU_API(Free)(owned); }};
}

}  // namespace hmm_p2p::cuda
