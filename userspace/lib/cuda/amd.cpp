// SPDX-License-Identifier: GPL-2.0
#include "vendor.hpp"

#include <hmm_p2p/error.hpp>

#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <tuple>

namespace hmm_p2p::cuda::vendor {

std::string missing_driver() {
  return ::access("/dev/kfd", F_OK) == 0 ? "" : "there is no /dev/kfd; is amdgpu loaded?";
}

const char* control_file() { return "/dev/kfd"; }

std::function<void()> remember_selection() {
  return [previous = selected_device()] { std::ignore = hipSetDevice(previous); };
}

bool exports_dmabuf(int /*ordinal*/) {
  bool supported = false;
  return hsa_system_get_info(HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED, &supported) ==
             HSA_STATUS_SUCCESS &&
         supported;
}

file_descriptor export_dmabuf(byte_span vram) {
  int fd = -1;
  std::uint64_t offset = 0;
  const hsa_status_t result =
      hsa_amd_portable_export_dmabuf(vram.data(), vram.size(), &fd, &offset);
  if (result != HSA_STATUS_SUCCESS) {
    const char* reason = "unknown driver error";
    hsa_status_string(result, &reason);
    throw error(EIO, std::string("cannot export VRAM as a dma-buf: ") + reason);
  }
  file_descriptor exported(fd);
  if (offset != 0) {
    throw error(EIO, "cannot export VRAM as a dma-buf: it is part of a larger allocation");
  }
  return exported;
}

origin origin_of(const void* address) {
  hipPointerAttribute_t found{};
  if (hipPointerGetAttributes(&found, address) != hipSuccess) {
    std::ignore = hipGetLastError();
    return origin::system;
  }
  if (found.isManaged != 0) return origin::managed;
  return found.devicePointer == nullptr ? origin::system : origin::pinned;
}

status prefetch(byte_span bytes, std::optional<int> ordinal, stream queue) {
  return hipMemPrefetchAsync(bytes.data(), bytes.size(), ordinal.value_or(hipCpuDeviceId), queue);
}

/// A peer's writes pass through the host data path, which has a cache and a register to flush it.
std::function<void()> remote_write_flusher(int ordinal) {
  device_properties properties{};
  check(hipGetDeviceProperties(&properties, ordinal), "query the GPU");
  volatile unsigned* const flush_register = properties.hdpMemFlushCntl;
  if (flush_register == nullptr) return {};
  return [flush_register] {
    *flush_register = 1;
    [[maybe_unused]] const unsigned push_posted_write = *flush_register;
  };
}

}  // namespace hmm_p2p::cuda::vendor
