// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>

#include "../src/gpu_backend.hpp"
#include "kernels.hpp"
#include "vendor.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>

namespace hmm_p2p {
namespace cuda {
namespace {

constexpr std::size_t bounce_size = std::size_t{4} << 20;

stream this_threads_queue() { return GPU_API(StreamPerThread); }

void wait_for(const char* action) {
  check(GPU_API(StreamSynchronize)(this_threads_queue()), action);
}

class runtime_gpu final : public gpu {
 public:
  explicit runtime_gpu(const gpu_info& surveyed) : gpu(surveyed), ordinal_(ordinal_of(surveyed)) {
    const device_scope selected(ordinal_);
    bounce_ = allocate_pinned(bounce_size);
    sum_ = allocate_vram(sizeof(unsigned long long));
    flush_ = vendor::remote_write_flusher(ordinal_);
  }

  [[nodiscard]] buffer allocate_host(std::size_t size) override {
    if (size == 0) throw error(EINVAL, "cannot allocate 0 bytes for " + info().name);
    const device_scope selected(ordinal_);
    return allocate_pinned(size);
  }

  void flush_remote_writes() override {
    if (!flush_) return;
    const device_scope selected(ordinal_);
    flush_();
  }

  [[nodiscard]] std::uint64_t free_vram() const override {
    const device_scope selected(ordinal_);
    std::size_t available = 0;
    std::size_t total = 0;
    cuda::check(GPU_API(MemGetInfo)(&available, &total), "query the free VRAM");
    return available;
  }

 private:
  /// A kernel that meets memory which it cannot reach ruins the context for the whole process.
  vendor::origin require_reachable(const_byte_span bytes) const {
    const vendor::origin origin = vendor::origin_of(bytes.data());
    if (origin == vendor::origin::system) require(gpu_capability::system_memory);
    return origin;
  }

  buffer do_allocate(std::size_t size, memory_kind kind) override {
    // Managed memory can be oversubscribed, but a GPU that thrashes is of no use to a NIC.
    if (size > free_vram()) {
      throw_errno("allocate " + std::to_string(size) + " bytes on " + info().name, ENOMEM);
    }
    const device_scope selected(ordinal_);
    if (kind == memory_kind::managed) return allocate_managed(size);
    // Smaller allocations share a GPU page, and so would their dma-bufs.
    const auto vram = std::make_shared<buffer>(
        allocate_vram((size + huge_page_size - 1) / huge_page_size * huge_page_size));
    return {vram->bytes().first(size), [vram](std::byte*) { *vram = {}; },
            vendor::export_dmabuf(vram->bytes())};
  }

  void move(byte_span bytes, std::optional<int> destination) {
    const device_scope selected(ordinal_);
    if (require_reachable(bytes) == vendor::origin::pinned) {
      if (destination) return;
      throw error(EINVAL, "cannot evict pinned memory from " + info().name);
    }
    cuda::check(vendor::prefetch(bytes, destination, this_threads_queue()), "migrate memory");
    wait_for("migrate memory");
  }

  void do_migrate(byte_span bytes, placement /*default*/) override { move(bytes, ordinal_); }
  void do_evict(byte_span bytes) override { move(bytes, std::nullopt); }

  void do_touch(byte_span bytes, placement /*default*/) override {
    const device_scope selected(ordinal_);
    require_reachable(bytes);
    launch_touch(bytes, this_threads_queue());
    wait_for("touch memory");
  }

  void do_fill(byte_span bytes, std::uint64_t seed, placement /*default*/) override {
    const device_scope selected(ordinal_);
    require_reachable(bytes);
    launch_fill(bytes, seed, this_threads_queue());
    wait_for("fill memory");
  }

  std::uint64_t do_checksum(const_byte_span bytes, placement /*default*/) override {
    const device_scope selected(ordinal_);
    require_reachable(bytes);
    const std::scoped_lock lock(scratch_mutex_);
    cuda::check(GPU_API(MemsetAsync)(sum_.data(), 0, sum_.size(), this_threads_queue()),
                "sum memory");
    launch_checksum(bytes, reinterpret_cast<unsigned long long*>(sum_.data()),
                    this_threads_queue());
    copy_and_wait(bounce_.bytes().first(sum_.size()), sum_.bytes());
    std::uint64_t sum = 0;
    std::memcpy(&sum, bounce_.data(), sizeof(sum));
    return sum;
  }

  static void copy_and_wait(byte_span to, const_byte_span from) {
    launch_copy(to, from, this_threads_queue());
    wait_for("access memory with the GPU");
  }

  void do_copy(byte_span to, const_byte_span from, placement /*default*/) override {
    const device_scope selected(ordinal_);
    require_reachable(to);
    require_reachable(from);
    copy_and_wait(to, from);
  }

  // The runtime's own memcpy would use the CPU for `malloc` memory, and take it off the GPU.
  void do_read(byte_span host, const_byte_span from, placement /*default*/) override {
    if (is_pinned(host)) return do_copy(host, from, {});
    in_bounced_pieces(from, [&](std::size_t offset, byte_span piece) {
      copy_and_wait(piece, from.subspan(offset, piece.size()));
      std::memcpy(host.data() + offset, piece.data(), piece.size());
    });
  }

  void do_write(byte_span to, const_byte_span host, placement /*default*/) override {
    if (is_pinned(host)) return do_copy(to, host, {});
    in_bounced_pieces(to, [&](std::size_t offset, byte_span piece) {
      std::memcpy(piece.data(), host.data() + offset, piece.size());
      copy_and_wait(to.subspan(offset, piece.size()), piece);
    });
  }

  [[nodiscard]] bool is_pinned(const_byte_span host) const {
    const device_scope selected(ordinal_);
    return vendor::origin_of(host.data()) == vendor::origin::pinned;
  }

  template <typename Step>
  void in_bounced_pieces(const_byte_span on_gpu, const Step& step) {
    const device_scope selected(ordinal_);
    require_reachable(on_gpu);
    const std::scoped_lock lock(scratch_mutex_);
    for (std::size_t offset = 0; offset < on_gpu.size(); offset += bounce_size) {
      step(offset, bounce_.bytes().first(std::min(bounce_size, on_gpu.size() - offset)));
    }
  }

  int ordinal_;
  std::function<void()> flush_;
  std::mutex scratch_mutex_;
  buffer bounce_;
  buffer sum_;
};

gpu_info describe(int ordinal) {
  device_properties properties{};
  check(GPU_API(GetDeviceProperties)(&properties, ordinal), "query the GPU");
  std::array<char, 32> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0", properties.pciDomainID,
                properties.pciBusID, properties.pciDeviceID);

  gpu_info info;
  info.backend = backend_name;
  info.name = info.backend + std::to_string(ordinal);
  info.model = properties.name;
  info.pci_address = address.data();
  info.vram_size = properties.totalGlobalMem;
  info.capabilities = capabilities_of(properties);
  if (vendor::exports_dmabuf(ordinal)) info.capabilities.insert(gpu_capability::dmabuf_export);
  return info;
}

void survey(gpu_survey& found) {
  const auto report = [&](const std::string& problem) {
    found.problems.push_back(std::string(backend_name) + ": " + problem);
  };
  int count = 0;
  try {
    if (const std::string problem = vendor::missing_driver(); !problem.empty()) {
      return report(problem);
    }
    check(GPU_API(GetDeviceCount)(&count), "list the GPUs");
  } catch (const error& failure) {
    note_if_forbidden(found, std::string(backend_name), vendor::control_file());
    return report(failure.what());
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      found.gpus.push_back(describe(ordinal));
    } catch (const error& failure) {
      report("device " + std::to_string(ordinal) + ": " + failure.what());
    }
  }
}

std::unique_ptr<gpu> open_surveyed(const gpu_info& surveyed) {
  return std::make_unique<runtime_gpu>(surveyed);
}

}  // namespace
}  // namespace cuda

const gpu_backend cuda_backend{cuda::survey, cuda::open_surveyed};

}  // namespace hmm_p2p
