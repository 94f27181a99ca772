// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include "../src/gpu_backend.hpp"
#include "../src/model_flush.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <testgpu_uapi.h>

#include <atomic>
#include <cstring>

namespace hmm_p2p {
namespace {

constexpr std::string_view device_directory = "/dev/";

class device_file {
 public:
  explicit device_file(const std::string& name)
      : name_(name), fd_(std::string(device_directory) + name, O_RDWR) {}

  template <typename Argument>
  Argument call(unsigned long command, Argument argument, const char* action) const {
    while (::ioctl(fd_.get(), command, &argument) != 0) {
      if (const int code = errno; code != EINTR) throw_errno(action + (" " + name_), code);
    }
    return argument;
  }

  [[nodiscard]] testgpu_info query() const { return call(TESTGPU_INFO, testgpu_info{}, "query"); }

 private:
  std::string name_;
  file_descriptor fd_;
};

class testgpu final : public gpu {
 public:
  explicit testgpu(const gpu_info& surveyed) : gpu(surveyed), file_(surveyed.name) {}

  void flush_remote_writes() override {
    land_model_writes();
    std::atomic_thread_fence(std::memory_order_acquire);
  }

  [[nodiscard]] std::uint64_t free_vram() const override {
    return file_.query().free_pages * page_size();
  }

 private:
  std::uint64_t run(unsigned long command, const char* action, const_byte_span range,
                    placement where, std::uint64_t argument = 0) {
    testgpu_op op{};
    op.addr = address_of(range);
    op.length = range.size();
    op.arg = argument;
    op.flags = (where.in_place ? TESTGPU_IN_PLACE : 0) |
               (where.small_folios ? TESTGPU_SMALL_FOLIOS : 0) |
               (where.from_top ? TESTGPU_FROM_TOP : 0);
    return file_.call(command, op, action).result;
  }

  buffer do_allocate(std::size_t size, memory_kind /*dmabuf*/) override {
    if (size > info().vram_size) throw_errno("allocate a dma-buf on " + info().name, ENOMEM);
    testgpu_dmabuf request{};
    request.size = (size + page_size() - 1) / page_size() * page_size();
    file_descriptor dmabuf(file_.call(TESTGPU_ALLOC_DMABUF, request, "allocate a dma-buf on").fd);
    void* mapping =
        ::mmap(nullptr, request.size, PROT_READ | PROT_WRITE, MAP_SHARED, dmabuf.get(), 0);
    if (mapping == MAP_FAILED) throw_errno("map a dma-buf of " + info().name);
    return {{static_cast<std::byte*>(mapping), size},
            [length = request.size](std::byte* start) { ::munmap(start, length); },
            std::move(dmabuf)};
  }

  void do_migrate(byte_span bytes, placement where) override {
    run(TESTGPU_MIGRATE, "migrate to", bytes, where);
  }
  void do_evict(byte_span bytes) override { run(TESTGPU_EVICT, "evict from", bytes, {}); }
  void do_touch(byte_span bytes, placement where) override {
    run(TESTGPU_TOUCH, "touch memory with", bytes, where);
  }
  void do_fill(byte_span bytes, std::uint64_t seed, placement where) override {
    run(TESTGPU_FILL, "fill memory with", bytes, where, seed);
  }
  std::uint64_t do_checksum(const_byte_span bytes, placement where) override {
    return run(TESTGPU_CHECKSUM, "sum memory with", bytes, where);
  }
  void do_copy(byte_span to, const_byte_span from, placement where) override {
    run(TESTGPU_COPY, "copy memory with", to, where, address_of(from));
  }
  void do_read(byte_span host, const_byte_span from, placement where) override {
    run(TESTGPU_READ, "read memory with", from, where, address_of(host));
  }
  void do_write(byte_span to, const_byte_span host, placement where) override {
    run(TESTGPU_WRITE, "write memory with", to, where, address_of(host));
  }

  [[nodiscard]] migration_counters do_counters(counter_scope scope) const override {
    const testgpu_stats stats = file_.call(TESTGPU_STATS, testgpu_stats{}, "read the counters of");
    const testgpu_counters& counts = scope == counter_scope::process ? stats.process : stats.device;
    return {counts.to_vram, counts.to_ram, counts.evicted, counts.gpu_faults};
  }

  device_file file_;
};

gpu_info describe(const std::string& name) {
  const testgpu_info driver = device_file(name).query();
  gpu_info info{
      .name = name,
      .backend = "testgpu",
      .model = "test GPU on ivshmem",
      .pci_address = {driver.pci_name, ::strnlen(driver.pci_name, sizeof(driver.pci_name))},
      .vram_size = driver.vram_size,
      .window_size = driver.window_size,
      .capabilities = {gpu_capability::system_memory, gpu_capability::migration_counters,
                       gpu_capability::placement_control}};
  if (driver.window_size > 0) info.capabilities.insert(gpu_capability::dmabuf_export);
  if ((driver.flags & TESTGPU_INFO_ALIAS) != 0) {
    info.capabilities.insert(gpu_capability::peer_alias);
  }
  return info;
}

void survey(gpu_survey& found) {
  glob_t matches{};
  const handle<glob_t, ::globfree> release(&matches);
  const std::string pattern = std::string(device_directory) + "testgpu[0-9]*";
  if (::glob(pattern.c_str(), 0, nullptr, &matches) != 0) {
    found.problems.emplace_back("testgpu: the driver is bound to no device");
    return;
  }
  for (const char* path : std::span(matches.gl_pathv, matches.gl_pathc)) {
    const std::string name = path + device_directory.size();
    try {
      found.gpus.push_back(describe(name));
    } catch (const error& failure) {
      note_unusable(found, name, "testgpu", failure);
    }
  }
}

std::unique_ptr<gpu> open_surveyed(const gpu_info& surveyed) {
  return std::make_unique<testgpu>(surveyed);
}

}  // namespace

const gpu_backend testgpu_backend{survey, open_surveyed};

}  // namespace hmm_p2p
