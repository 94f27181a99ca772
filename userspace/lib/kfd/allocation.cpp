// SPDX-License-Identifier: GPL-2.0
#include "allocation.hpp"

#include <fcntl.h>

#include <tuple>

namespace hmm_p2p::kfd {
namespace {

/// AMDKFD_IOC_EXPORT_DMABUF, which headers before Linux 6.4 lack.
struct export_request {
  std::uint64_t handle;
  std::uint32_t flags;
  std::uint32_t fd;
};
constexpr unsigned long export_command = AMDKFD_IOWR(0x24, export_request);

// Coherent memory bypasses the GPU's caches, which see nothing of a NIC's or the CPU's writes.
std::uint32_t flags_for(allocation::kind what) {
  constexpr auto common = static_cast<std::uint32_t>(KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE) |
                          KFD_IOC_ALLOC_MEM_FLAGS_COHERENT;
  switch (what) {
    case allocation::kind::vram:
      return common | KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
    case allocation::kind::flush_registers:
      return common | KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP;
    case allocation::kind::ram:
      break;
  }
  // An engine fetches its ring as it would code.
  return common | KFD_IOC_ALLOC_MEM_FLAGS_GTT | KFD_IOC_ALLOC_MEM_FLAGS_UNCACHED |
         KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE;
}

template <typename Request>
Request mapping_request(std::uint64_t handle, const node& device) {
  Request request{};
  request.handle = handle;
  request.device_ids_array_ptr = reinterpret_cast<std::uintptr_t>(&device.id);
  request.n_devices = 1;
  return request;
}

}  // namespace

allocation::allocation(const context& owner, std::size_t size, kind what)
    : owner_(owner), addresses_(reserve_addresses(whole_units(size, page_size()))) {
  kfd_ioctl_alloc_memory_of_gpu_args request{};
  request.va_addr = address_of(bytes());
  request.size = bytes().size();
  request.gpu_id = owner.device().id;
  request.flags = flags_for(what);
  request = owner.call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, request, "allocate memory for");
  handle_ = request.handle;
  try {
    const bool is_memory = what != kind::flush_registers;
    map_over(bytes(), is_memory ? owner.render_file() : owner.kfd_file(), request.mmap_offset,
             "map memory of " + owner.device().info.name);
    if (is_memory) map_for_gpu();
  } catch (...) {
    release();
    throw;
  }
}

void allocation::map_for_gpu() {
  owner_.call(AMDKFD_IOC_MAP_MEMORY_TO_GPU,
              mapping_request<kfd_ioctl_map_memory_to_gpu_args>(handle_, owner_.device()),
              "map memory for");
  gpu_has_it_ = true;
}

// In a forked child both calls fail, and leave the parent's memory alone.
void allocation::release() noexcept {
  if (gpu_has_it_) {
    auto unmap = mapping_request<kfd_ioctl_unmap_memory_from_gpu_args>(handle_, owner_.device());
    std::ignore = try_ioctl(owner_.kfd_file(), AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU, &unmap);
  }
  kfd_ioctl_free_memory_of_gpu_args request{handle_};
  std::ignore = try_ioctl(owner_.kfd_file(), AMDKFD_IOC_FREE_MEMORY_OF_GPU, &request);
}

file_descriptor allocation::export_dmabuf() const {
  const export_request request{handle_, O_CLOEXEC, 0};
  return file_descriptor(
      static_cast<int>(owner_.call(export_command, request, "export a dma-buf of").fd));
}

}  // namespace hmm_p2p::kfd
