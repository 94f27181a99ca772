// SPDX-License-Identifier: GPL-2.0
#include "runtime.hpp"

#include <hmm_p2p/error.hpp>

#include "vendor.hpp"

#include <tuple>

namespace hmm_p2p::cuda {
namespace {

/// A release on a thread that has selected nothing would start device 0.
buffer own(void* start, std::size_t size, status (*release)(void*)) {
  return {{static_cast<std::byte*>(start), size},
          [release, ordinal = selected_device()](std::byte* owned) {
            try {
              const device_scope selected(ordinal);
              std::ignore = release(owned);
            } catch (const error&) {
              return;  // The runtime has shut down or lost the GPU, and the memory with it.
            }
          }};
}

}  // namespace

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

int selected_device() {
  int ordinal = 0;
  check(GPU_API(GetDevice)(&ordinal), "ask which GPU is selected");
  return ordinal;
}

std::set<gpu_capability> capabilities_of(const device_properties& properties) {
  std::set<gpu_capability> found;
  // A GPU that walks the CPU's page tables, as in Grace Hopper or MI300A, reaches `malloc` memory
  // without HMM, and has no private pages.
  if (properties.pageableMemoryAccess != 0 &&
      properties.pageableMemoryAccessUsesHostPageTables == 0) {
    found.insert(gpu_capability::system_memory);
  }
  if (properties.managedMemory != 0 && properties.concurrentManagedAccess != 0) {
    found.insert(gpu_capability::managed_memory);
  }
  return found;
}

device_scope::device_scope(int ordinal) : restore_(vendor::remember_selection()) {
  check(GPU_API(SetDevice)(ordinal), "select the GPU");
}

buffer allocate_pinned(std::size_t size) {
  void* start = nullptr;
#ifdef HMM_P2P_HIP
  check(hipHostMalloc(&start, size, 0), "allocate pinned RAM");
  return own(start, size, hipHostFree);
#else
  check(cudaMallocHost(&start, size), "allocate pinned RAM");
  return own(start, size, cudaFreeHost);
#endif
}

buffer allocate_vram(std::size_t size) {
  void* start = nullptr;
  check(GPU_API(Malloc)(&start, size), "allocate VRAM");
  return own(start, size, GPU_API(Free));
}

buffer allocate_managed(std::size_t size) {
  void* start = nullptr;
  check(GPU_API(MallocManaged)(&start, size, GPU_API(MemAttachGlobal)), "allocate managed memory");
  return own(start, size, GPU_API(Free));
}

}  // namespace hmm_p2p::cuda
