// SPDX-License-Identifier: GPL-2.0
#include "address_space.hpp"

#include "../src/memory_map.hpp"

#include <fcntl.h>

namespace hmm_p2p::xe {
namespace {

/// DRM_XE_VM_BIND_FLAG_CPU_ADDR_MIRROR, which headers before Linux 6.15 lack.
constexpr std::uint32_t mirror_flag = 1U << 5;
/// Xe2's page attributes for memory that is coherent with the CPU both ways, and not compressed.
/// A peer would read compressed VRAM as garbage.
constexpr std::uint16_t coherent_attributes = 2;
constexpr std::uint32_t ram_region = 0;

drm_xe_vm_bind_op operation_on(const_byte_span pages, std::uint32_t code) {
  drm_xe_vm_bind_op operation{};
  operation.addr = address_of(pages);
  operation.range = pages.size();
  operation.op = code;
  return operation;
}

}  // namespace

drm_xe_sync signal_of(const std::uint64_t& fence, std::uint64_t value) {
  drm_xe_sync signal{};
  signal.type = DRM_XE_SYNC_TYPE_USER_FENCE;
  signal.flags = DRM_XE_SYNC_FLAG_SIGNAL;
  signal.addr = reinterpret_cast<std::uintptr_t>(&fence);
  signal.timeline_value = value;
  return signal;
}

/// Addresses of the process that have something other than the mirror on the GPU.
class address_space::binding {
 public:
  binding(std::shared_ptr<address_space> space, buffer addresses)
      : space_(std::move(space)), addresses_(std::move(addresses)) {}
  binding(const binding&) = delete;
  binding& operator=(const binding&) = delete;

  ~binding() {
    try {
      space_->mirror(address_of(bytes()), bytes().size());
    } catch (const std::exception&) {
      // The GPU still has the old memory at these addresses, so nothing may reuse them.
      std::ignore = new (std::nothrow) buffer(std::move(addresses_));
    }
    if (object != 0) space_->card_.call_quietly(DRM_IOCTL_GEM_CLOSE, drm_gem_close{object, 0});
  }

  [[nodiscard]] byte_span bytes() const noexcept { return addresses_.bytes(); }

  std::uint32_t object = 0;

 private:
  std::shared_ptr<address_space> space_;
  buffer addresses_;
};

address_space::address_space(const render_node& where) : card_(where), vram_(card_.vram()) {
  drm_xe_vm_create request{};
  request.flags = DRM_XE_VM_CREATE_FLAG_LR_MODE | DRM_XE_VM_CREATE_FLAG_FAULT_MODE;
  id_ = card_.call(DRM_IOCTL_XE_VM_CREATE, request, "create an address space on").vm_id;
  mirror(0, std::uint64_t{1} << card_.address_bits());
}

void address_space::bind(drm_xe_vm_bind_op operation, const char* action) {
  card_.require_own_process();
  const std::scoped_lock lock(bind_mutex_);
  const drm_xe_sync done = signal_of(binds_done_, ++binds_);
  drm_xe_vm_bind request{};
  request.vm_id = id_;
  request.num_binds = 1;
  request.bind = operation;
  request.bind.pat_index = coherent_attributes;
  request.num_syncs = 1;
  request.syncs = reinterpret_cast<std::uintptr_t>(&done);
  card_.call(DRM_IOCTL_XE_VM_BIND, request, action);
  card_.wait(binds_done_, binds_);
}

void address_space::mirror(std::uint64_t address, std::uint64_t size) {
  drm_xe_vm_bind_op operation{};
  operation.addr = address;
  operation.range = size;
  operation.op = DRM_XE_VM_BIND_OP_MAP;
  operation.flags = mirror_flag;
  bind(operation, "share the address space with");
}

void address_space::prefetch(const_byte_span bytes, std::uint32_t region, const char* action) {
  drm_xe_vm_bind_op operation = operation_on(enclosing_pages(bytes), DRM_XE_VM_BIND_OP_PREFETCH);
  operation.prefetch_mem_region_instance = region;
  bind(operation, action);
}

void address_space::prefetch_to_vram(const_byte_span bytes) {
  prefetch(bytes, vram_.instance, "migrate to");
}

void address_space::prefetch_to_ram(const_byte_span bytes) {
  prefetch(bytes, ram_region, "evict from");
}

buffer address_space::allocate_ram(std::size_t size) {
  const auto ram = std::make_shared<binding>(shared_from_this(),
                                             allocate_system(whole_units(size, page_size())));
  drm_xe_vm_bind_op operation = operation_on(ram->bytes(), DRM_XE_VM_BIND_OP_MAP_USERPTR);
  operation.userptr = operation.addr;
  operation.flags = DRM_XE_VM_BIND_FLAG_IMMEDIATE;
  bind(operation, "map RAM for");
  return fixed_ranges_.adopt(ram, size, fixed_memory::ram);
}

buffer address_space::allocate_vram(std::size_t size) {
  drm_xe_gem_create creation{};
  creation.size = whole_units(size, vram_.min_page_size);
  creation.placement = 1U << vram_.instance;
  creation.flags = DRM_XE_GEM_CREATE_FLAG_NEEDS_VISIBLE_VRAM;
  creation.cpu_caching = DRM_XE_GEM_CPU_CACHING_WC;
  const auto vram = std::make_shared<binding>(shared_from_this(), reserve_addresses(creation.size));
  vram->object = card_.call(DRM_IOCTL_XE_GEM_CREATE, creation, "allocate VRAM on").handle;

  drm_xe_vm_bind_op operation = operation_on(vram->bytes(), DRM_XE_VM_BIND_OP_MAP);
  operation.obj = vram->object;
  operation.flags = DRM_XE_VM_BIND_FLAG_IMMEDIATE;
  bind(operation, "map VRAM on");

  const drm_prime_handle wanted{vram->object, DRM_CLOEXEC | DRM_RDWR, -1};
  file_descriptor dmabuf(card_.call(DRM_IOCTL_PRIME_HANDLE_TO_FD, wanted, "export VRAM of").fd);
  return fixed_ranges_.adopt(vram, size, fixed_memory::vram, std::move(dmabuf));
}

}  // namespace hmm_p2p::xe
