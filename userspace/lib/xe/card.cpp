// SPDX-License-Identifier: GPL-2.0
#include "card.hpp"

#include <fcntl.h>

#include <array>
#include <chrono>
#include <cstdio>

namespace hmm_p2p::xe {
namespace {

/// DRM_XE_QUERY_CONFIG_FLAG_HAS_CPU_ADDR_MIRROR, which headers before Linux 6.15 lack.
constexpr std::uint64_t has_mirror_flag = 1U << 2;
constexpr unsigned xe2_version = 20;

template <typename Answer>
const Answer& as(const std::vector<std::uint64_t>& words) {
  return *reinterpret_cast<const Answer*>(words.data());
}

}  // namespace

card::card(render_node where) : node_(std::move(where)), file_(node_.path, O_RDWR) {}

std::vector<std::uint64_t> card::query(std::uint32_t topic) const {
  drm_xe_device_query request{};
  request.query = topic;
  request = call(DRM_IOCTL_XE_DEVICE_QUERY, request, "query");
  std::vector<std::uint64_t> words(request.size / sizeof(std::uint64_t) + 1);
  request.data = reinterpret_cast<std::uintptr_t>(words.data());
  call(DRM_IOCTL_XE_DEVICE_QUERY, request, "query");
  return words;
}

std::uint64_t card::setting(unsigned index) const {
  return query(DRM_XE_DEVICE_QUERY_CONFIG).at(sizeof(drm_xe_query_config) / sizeof(__u64) + index);
}

unsigned card::address_bits() const { return setting(DRM_XE_QUERY_CONFIG_VA_BITS); }

drm_xe_mem_region card::vram() const {
  const auto words = query(DRM_XE_DEVICE_QUERY_MEM_REGIONS);
  const auto& list = as<drm_xe_query_mem_regions>(words);
  for (const auto& region : std::span(&list.mem_regions[0], list.num_mem_regions)) {
    if (region.mem_class == DRM_XE_MEM_REGION_CLASS_VRAM) return region;
  }
  throw error(ENOTSUP, "it shares its memory with the CPU, and has no private pages");
}

drm_xe_engine_class_instance card::first_copy_engine() const {
  const auto words = query(DRM_XE_DEVICE_QUERY_ENGINES);
  const auto& list = as<drm_xe_query_engines>(words);
  for (const auto& engine : std::span(&list.engines[0], list.num_engines)) {
    if (engine.instance.engine_class == DRM_XE_ENGINE_CLASS_COPY) return engine.instance;
  }
  throw error(ENOTSUP, name() + " lacks a copy engine");
}

gpu_info card::describe() const {
  gpu_info info;
  info.name = name();
  info.backend = "xe";
  info.pci_address = node_.pci_address;
  info.vram_size = vram().total_size;

  const auto tiles = query(DRM_XE_DEVICE_QUERY_GT_LIST);
  if (as<drm_xe_query_gt_list>(tiles).gt_list[0].ip_ver_major != xe2_version) {
    throw error(ENOTSUP, "this library knows the copy engine of Xe2 only");
  }
  if ((setting(DRM_XE_QUERY_CONFIG_FLAGS) & has_mirror_flag) == 0) {
    throw error(ENOTSUP, "the kernel lacks CONFIG_DRM_XE_GPUSVM");
  }
  std::array<char, 32> model{};
  std::snprintf(model.data(), model.size(), "Intel Xe2 %04x",
                static_cast<unsigned>(setting(DRM_XE_QUERY_CONFIG_REV_AND_DEVICE_ID) & 0xffff));
  info.model = model.data();
  info.capabilities = {gpu_capability::system_memory, gpu_capability::dmabuf_export};
  return info;
}

void card::wait(const std::uint64_t& fence, std::uint64_t value, std::uint32_t queue) const {
  drm_xe_wait_user_fence request{};
  request.addr = reinterpret_cast<std::uintptr_t>(&fence);
  request.op = DRM_XE_UFENCE_WAIT_OP_EQ;
  request.value = value;
  request.mask = ~std::uint64_t{0};
  request.timeout = std::chrono::nanoseconds(std::chrono::minutes(1)).count();
  request.exec_queue_id = queue;
  call(DRM_IOCTL_XE_WAIT_USER_FENCE, request, "wait for");
}

}  // namespace hmm_p2p::xe
