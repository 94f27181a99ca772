// SPDX-License-Identifier: GPL-2.0
// AMD GPUs, through amdkfd's shared virtual memory (SVM).
//
// The driver keeps attributes for ranges of the address space. Once a range has ACCESS, the driver
// keeps all of it mapped for the GPU, wherever its pages are, and stops the process's queues while
// any of them moves. So the GPU never faults, and an access migrates because we prefetch first.
//
// A prefetch invalidates its whole range for every device, even the pages that are in VRAM already.
// So an access prefetches only the others. The driver also repeats a range's last prefetch whenever
// one of its attributes changes, so they are always given the same values.
#include "../src/copy_engine_gpu.hpp"
#include "../src/gpu_backend.hpp"
#include "../src/model_flush.hpp"
#include "../src/page_runs.hpp"
#include "sdma_queue.hpp"

namespace hmm_p2p {
namespace kfd {
namespace {

class svm_gpu final : public copy_engine_gpu {
 public:
  svm_gpu(const gpu_info& surveyed, context& shared)
      : copy_engine_gpu(surveyed), context_(shared), id_(shared.device().id) {}

  // The NIC can pin these pages, which it could not do with the driver's own RAM.
  [[nodiscard]] buffer allocate_host(std::size_t size) override {
    if (!info().has(gpu_capability::system_memory)) return allocate_system(size);
    const auto memory = std::make_shared<buffer>(allocate_system(size));
    context_.set_attributes(memory->bytes(), {{KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE, id_}},
                            "map RAM for");
    return context_.fixed_ranges().adopt(memory, size, fixed_memory::ram);
  }

  // A peer's writes pass through the host data path, which has a cache. The doorbell that starts
  // the next access cannot overtake this store.
  void flush_remote_writes() override {
    require_own_process();
    land_model_writes();
    std::call_once(flush_registers_mapped_, [this] {
      try {
        flush_registers_.emplace(context_, page_size(), allocation::kind::flush_registers);
      } catch (const error& failure) {
        // The driver offers no register to a virtual function.
        if (failure.code() != ENOMEM) throw;
      }
    });
    if (!flush_registers_) return;
    *reinterpret_cast<volatile std::uint32_t*>(
        &flush_registers_->bytes()[KFD_MMIO_REMAP_HDP_MEM_FLUSH_CNTL]) = 1;
  }

  [[nodiscard]] std::uint64_t free_vram() const override {
    const std::string path = context_.device().pci_directory + "/mem_info_vram_used";
    const std::optional<std::uint64_t> used = number_in(path);
    if (!used) throw error(EIO, "cannot read " + path);
    return info().vram_size - std::min(*used, info().vram_size);
  }

 private:
  std::unique_ptr<copy_engine> start_engine() override {
    return std::make_unique<sdma_queue>(context_);
  }

  [[nodiscard]] const range_table& fixed_ranges() const override { return context_.fixed_ranges(); }

  void prepare(const_byte_span bytes, placement where) override {
    if (!can_migrate(bytes, where)) return;
    if (!where.in_place && !context_.has_retry_faults()) prefetch_what_is_missing(bytes);
    context_.set_attributes(
        bytes, {{KFD_IOCTL_SVM_ATTR_ACCESS, id_}, {KFD_IOCTL_SVM_ATTR_PREFERRED_LOC, id_}},
        "map memory for");
  }

  /// False for what this back end allocated, which is mapped already.
  bool can_migrate(const_byte_span bytes, placement where) {
    require_own_process();
    if (where.from_top) throw error(ENOTSUP, info().name + " cannot choose where in VRAM pages go");
    if (fixed_ranges().find(bytes)) return false;
    require(gpu_capability::system_memory);
    return true;
  }

  // The driver reports success even if no page could move.
  void prefetch(const_byte_span bytes) {
    context_.set_attributes(bytes,
                            {{KFD_IOCTL_SVM_ATTR_ACCESS, id_},
                             {KFD_IOCTL_SVM_ATTR_PREFERRED_LOC, id_},
                             {KFD_IOCTL_SVM_ATTR_PREFETCH_LOC, id_}},
                            "migrate to");
  }

  void prefetch_what_is_missing(const_byte_span bytes) {
    for (const const_byte_span run : runs_off_device(bytes, locate_pages(bytes))) prefetch(run);
  }

  void do_migrate(byte_span bytes, placement where) override {
    if (where.in_place) return prepare(bytes, where);
    if (!can_migrate(bytes, where)) return;
    prefetch(bytes);
    // That takes another driver's pages only as far as RAM.
    prefetch_what_is_missing(bytes);
  }

  void do_evict(byte_span bytes) override {
    if (can_migrate(bytes, {})) return context_.evict(bytes);
    if (fixed_ranges().find(bytes) == fixed_memory::vram) {
      throw error(EINVAL, "cannot evict pinned memory from " + info().name);
    }
  }

  buffer do_allocate(std::size_t size, memory_kind /*dmabuf*/) override {
    if (size > info().vram_size) throw_errno("allocate a dma-buf on " + info().name, ENOMEM);
    const auto vram = std::make_shared<allocation>(context_, size, allocation::kind::vram);
    return context_.fixed_ranges().adopt(vram, size, fixed_memory::vram, vram->export_dmabuf());
  }

  [[nodiscard]] migration_counters do_counters(counter_scope scope) const override {
    if (scope == counter_scope::device) {
      throw error(ENOTSUP, info().name + " lacks migration counters for the whole device");
    }
    require_own_process();
    return context_.counters();
  }

  context& context_;
  const std::uint32_t id_;
  std::once_flag flush_registers_mapped_;
  std::optional<allocation> flush_registers_;
};

/// Adds what depends on this process.
topology usable_topology() {
  topology found = read_topology();
  for (node& each : found.nodes) {
    if (!each.info.has(gpu_capability::system_memory)) continue;
    if (can_find_counters()) each.info.capabilities.insert(gpu_capability::migration_counters);
    // With retry faults, to ask for an access in place is to change an attribute.
    if (!context::wants_retry_faults()) {
      each.info.capabilities.insert(gpu_capability::placement_control);
    }
  }
  return found;
}

void survey(gpu_survey& found) {
  const topology listed = usable_topology();
  for (const node& each : listed.nodes) found.gpus.push_back(each.info);
  found.problems.insert(found.problems.end(), listed.problems.begin(), listed.problems.end());
  found.forbidden.insert(listed.forbidden.begin(), listed.forbidden.end());
}

std::unique_ptr<gpu> open_surveyed(const gpu_info& surveyed) {
  const topology listed = usable_topology();
  for (const node& each : listed.nodes) {
    if (each.info.name == surveyed.name) {
      return std::make_unique<svm_gpu>(each.info, context::of(each));
    }
  }
  throw_errno("open " + surveyed.name, ENODEV);
}

}  // namespace
}  // namespace kfd

const gpu_backend kfd_backend{kfd::survey, kfd::open_surveyed};

}  // namespace hmm_p2p
