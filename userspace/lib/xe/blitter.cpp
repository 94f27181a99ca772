// SPDX-License-Identifier: GPL-2.0
#include "blitter.hpp"

#include "batch.hpp"

#include <cstring>

namespace hmm_p2p::xe {
namespace {

/// The most transfers, each of the largest size, take 1.25 MiB. The engine reads ahead of the end.
constexpr std::size_t batch_size = huge_page_size;

}  // namespace

blitter::blitter(std::shared_ptr<address_space> space)
    : space_(std::move(space)),
      batch_(space_->allocate_ram(batch_size)),
      fence_(space_->allocate_ram(sizeof(std::uint64_t))),
      bounce_(space_->allocate_ram(largest_transfer)) {
  const card& device = space_->device();
  const drm_xe_engine_class_instance engine = device.first_copy_engine();
  drm_xe_exec_queue_create request{};
  request.width = 1;
  request.num_placements = 1;
  request.vm_id = space_->id();
  request.instances = reinterpret_cast<std::uintptr_t>(&engine);
  id_ =
      device.call(DRM_IOCTL_XE_EXEC_QUEUE_CREATE, request, "create a copy queue on").exec_queue_id;
}

void blitter::destroy() noexcept {
  if (!id_) return;
  drm_xe_exec_queue_destroy request{};
  request.exec_queue_id = *std::exchange(id_, std::nullopt);
  space_->device().call_quietly(DRM_IOCTL_XE_EXEC_QUEUE_DESTROY, request);
}

void blitter::run(std::span<const transfer_request> transfers) {
  const card& device = space_->device();
  if (!id_) throw error(EIO, "the copy queue of " + device.name() + " has failed");
  const std::vector<std::uint32_t> dwords = encode_batch(transfers);
  std::memcpy(batch_.data(), dwords.data(), std::span(dwords).size_bytes());

  const auto& completed = *reinterpret_cast<const std::uint64_t*>(fence_.data());
  const drm_xe_sync done = signal_of(completed, ++batches_);
  drm_xe_exec request{};
  request.exec_queue_id = *id_;
  request.num_syncs = 1;
  request.syncs = reinterpret_cast<std::uintptr_t>(&done);
  request.address = address_of(batch_.bytes());
  request.num_batch_buffer = 1;
  device.call(DRM_IOCTL_XE_EXEC, request, "start a copy on");
  try {
    device.wait(completed, batches_, *id_);
  } catch (...) {
    destroy();
    throw;
  }
}

}  // namespace hmm_p2p::xe
