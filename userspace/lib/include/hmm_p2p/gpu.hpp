// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>
#include <hmm_p2p/error.hpp>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace hmm_p2p {

enum class gpu_capability {
  system_memory,       ///< `malloc` memory migrates into VRAM, through HMM
  managed_memory,      ///< the back end has a migrating allocator of its own
  dmabuf_export,       ///< pinned VRAM as a dma-buf
  peer_alias,          ///< the driver is known to declare an alias for its private pages
  migration_counters,  ///< `gpu::counters()`
  placement_control,   ///< a `placement` other than the default
};

[[nodiscard]] std::string_view to_string(gpu_capability capability) noexcept;

struct gpu_info {
  std::string name;         ///< what open_gpu() takes: "testgpu0"
  std::string backend;      ///< "testgpu"
  std::string model;        ///< for people
  std::string pci_address;  ///< "0000:04:00.0"
  std::uint64_t vram_size = 0;
  std::optional<std::uint64_t> window_size;  ///< the part of VRAM that peers reach, if known
  std::set<gpu_capability> capabilities;

  [[nodiscard]] bool has(gpu_capability capability) const {
    return capabilities.contains(capability);
  }
};

enum class memory_kind { system, managed, dmabuf };

/// How an access treats pages that are not in VRAM. By default it migrates them.
struct placement {
  bool in_place = false;      ///< migrate nothing
  bool small_folios = false;  ///< build no 2 MiB folio
  bool from_top = false;      ///< allocate from the end of VRAM, which a small window leaves out

  bool operator==(const placement&) const = default;
};

/// For a check that must leave the pages where they are.
inline constexpr placement in_place{.in_place = true};

/// In 4 KiB pages, except for `gpu_faults`.
struct migration_counters {
  std::uint64_t to_vram = 0;
  std::uint64_t to_ram = 0;   ///< by a CPU fault, or one on a device's behalf
  std::uint64_t evicted = 0;  ///< to RAM, by evict() or for lack of VRAM
  std::uint64_t gpu_faults = 0;

  [[nodiscard]] migration_counters operator-(const migration_counters& earlier) const noexcept {
    return {to_vram - earlier.to_vram, to_ram - earlier.to_ram, evicted - earlier.evicted,
            gpu_faults - earlier.gpu_faults};
  }
};

enum class counter_scope { process, device };

/// A GPU that shares this process's address space. Calls are synchronous and thread-safe, and need
/// no alignment. What the back end lacks throws ENOTSUP with the capability's name.
class gpu {
 public:
  gpu(const gpu&) = delete;
  gpu& operator=(const gpu&) = delete;
  virtual ~gpu() = default;

  [[nodiscard]] const gpu_info& info() const noexcept { return info_; }
  void require(gpu_capability capability) const;

  [[nodiscard]] buffer allocate(std::size_t size, memory_kind kind = memory_kind::system);
  /// RAM for which read() and write() are fastest.
  [[nodiscard]] virtual buffer allocate_host(std::size_t size) { return allocate_system(size); }

  /// Moves every page that overlaps `bytes` to VRAM, or back to RAM.
  void migrate(byte_span bytes, placement where = {});
  void evict(byte_span bytes);

  /// Write-faults missing pages and loads one word of each page. It never stores.
  void touch(byte_span bytes, placement where = {});
  /// See pattern.hpp.
  void fill(byte_span bytes, std::uint64_t seed, placement where = {});
  [[nodiscard]] std::uint64_t checksum(const_byte_span bytes, placement where = {});
  /// The two spans of a copy have the same size and do not overlap. `host` stays in RAM.
  void copy(byte_span to, const_byte_span from, placement where = {});
  void read(byte_span host, const_byte_span from, placement where = {});
  void write(byte_span to, const_byte_span host, placement where = {});

  /// Call between an RDMA completion and the GPU's use of the data. PCIe does not order the two,
  /// since the data goes to the GPU and the completion to RAM.
  virtual void flush_remote_writes() = 0;

  [[nodiscard]] migration_counters counters(counter_scope scope = counter_scope::process) const;
  /// In bytes.
  [[nodiscard]] virtual std::uint64_t free_vram() const = 0;

 protected:
  explicit gpu(gpu_info info) : info_(std::move(info)) {}

 private:
  void check(placement where) const;

  // Capabilities and sizes have been checked, no span is empty, and `kind` is never `system`.
  virtual buffer do_allocate(std::size_t size, memory_kind kind) = 0;
  virtual void do_migrate(byte_span bytes, placement where) = 0;
  virtual void do_evict(byte_span bytes) = 0;
  virtual void do_touch(byte_span bytes, placement where) = 0;
  virtual void do_fill(byte_span bytes, std::uint64_t seed, placement where) = 0;
  virtual std::uint64_t do_checksum(const_byte_span bytes, placement where) = 0;
  virtual void do_copy(byte_span to, const_byte_span from, placement where) = 0;
  virtual void do_read(byte_span host, const_byte_span from, placement where) = 0;
  virtual void do_write(byte_span to, const_byte_span host, placement where) = 0;
  [[nodiscard]] virtual migration_counters do_counters(counter_scope) const { return {}; }

  gpu_info info_;
};

struct gpu_survey {
  std::vector<gpu_info> gpus;
  std::vector<std::string> problems;  ///< why a back end, or one of its devices, is not listed
  /// By name, the GPUs that this user may not open. Each is among the problems too.
  std::map<std::string, error> forbidden{};
};

[[nodiscard]] gpu_survey survey_gpus();

/// By name or PCI address; an empty name opens the first GPU. If there is none, but one that this
/// user may not open, it throws EACCES or EPERM and names the file.
[[nodiscard]] std::unique_ptr<gpu> open_gpu(const std::string& name = {});

}  // namespace hmm_p2p
