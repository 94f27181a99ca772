// SPDX-License-Identifier: GPL-2.0
// Intel's Xe2 cards, through xe's shared virtual memory. The GPU faults on what it has not mapped,
// and the driver then migrates it. Pages that the GPU has mapped in RAM cause no fault, so an
// access prefetches first.
#include "../src/copy_engine_gpu.hpp"
#include "../src/gpu_backend.hpp"
#include "../src/page_runs.hpp"
#include "blitter.hpp"

#include <atomic>

namespace hmm_p2p {
namespace xe {
namespace {

class mirroring_gpu final : public copy_engine_gpu {
 public:
  mirroring_gpu(const gpu_info& surveyed, const render_node& where)
      : copy_engine_gpu(surveyed), space_(std::make_shared<address_space>(where)) {}

  [[nodiscard]] buffer allocate_host(std::size_t size) override {
    return space_->allocate_ram(size);
  }

  // The driver has no call for this. We rely on the next submission's doorbell, which follows the
  // peer's writes into the card, and on the engine's reads being uncached.
  void flush_remote_writes() override { std::atomic_thread_fence(std::memory_order_seq_cst); }

  [[nodiscard]] std::uint64_t free_vram() const override {
    const drm_xe_mem_region vram = space_->device().vram();
    return vram.total_size - std::min(vram.used, vram.total_size);
  }

 private:
  std::unique_ptr<copy_engine> start_engine() override { return std::make_unique<blitter>(space_); }

  [[nodiscard]] const range_table& fixed_ranges() const override { return space_->fixed_ranges(); }

  void prepare(const_byte_span bytes, placement /*default*/) override {
    if (fixed_ranges().find(bytes)) return;
    for (const const_byte_span run : runs_off_device(bytes, locate_pages(bytes))) {
      space_->prefetch_to_vram(run);
    }
  }

  // The driver would skip a hole in silence.
  void do_migrate(byte_span bytes, placement /*default*/) override {
    require_own_process();
    if (fixed_ranges().find(bytes)) return;
    require_mapped(bytes, permission::read);
    space_->prefetch_to_vram(bytes);
  }

  void do_evict(byte_span bytes) override {
    require_own_process();
    const std::optional<fixed_memory> fixed = fixed_ranges().find(bytes);
    if (fixed == fixed_memory::vram) {
      throw error(EINVAL, "cannot evict pinned memory from " + info().name);
    }
    if (!fixed) space_->prefetch_to_ram(bytes);
  }

  buffer do_allocate(std::size_t size, memory_kind /*dmabuf*/) override {
    if (size > info().vram_size) throw_errno("allocate a dma-buf on " + info().name, ENOMEM);
    return space_->allocate_vram(size);
  }

  const std::shared_ptr<address_space> space_;
};

void survey(gpu_survey& found) {
  const std::vector<render_node> nodes = find_render_nodes();
  if (nodes.empty()) found.problems.emplace_back("xe: the driver is bound to no device");
  for (const render_node& each : nodes) {
    try {
      found.gpus.push_back(card(each).describe());
    } catch (const error& failure) {
      note_unusable(found, each.name, each.name, failure);
    }
  }
}

std::unique_ptr<gpu> open_surveyed(const gpu_info& surveyed) {
  for (const render_node& each : find_render_nodes()) {
    if (each.name == surveyed.name) return std::make_unique<mirroring_gpu>(surveyed, each);
  }
  throw_errno("open " + surveyed.name, ENODEV);
}

}  // namespace
}  // namespace xe

const gpu_backend xe_backend{xe::survey, xe::open_surveyed};

}  // namespace hmm_p2p
