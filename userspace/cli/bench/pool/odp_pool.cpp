// SPDX-License-Identifier: GPL-2.0
// One ODP region over the whole reservation. A block never changes its address or its key, and the
// GPU's driver decides which blocks go to RAM when VRAM is full.
#include "bench/pool/block_pool.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/residency.hpp>

#include <sys/mman.h>

namespace hmm_p2p::bench::pool {
namespace {

/// The reservation may be larger than RAM, so it must not count as committed.
constexpr int uncommitted = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/// Puts fresh memory, with no pages, in place of `bytes`. MADV_DONTNEED would not do: amdkfd keeps
/// a range's VRAM until the range is unmapped.
void map_afresh(byte_span bytes) {
  if (::mmap(bytes.data(), bytes.size(), PROT_READ | PROT_WRITE, uncommitted | MAP_FIXED, -1, 0) ==
      MAP_FAILED) {
    throw_errno("map " + rounded_size_text(bytes.size()) + " of the pool");
  }
  ::madvise(bytes.data(), bytes.size(), MADV_HUGEPAGE);
}

buffer reserve(std::size_t size) {
  const std::size_t length = size + huge_page_size;
  void* const base = ::mmap(nullptr, length, PROT_NONE, uncommitted, -1, 0);
  if (base == MAP_FAILED) throw_errno("reserve " + rounded_size_text(size) + " of addresses");
  void* start = base;
  std::size_t room = length;
  buffer reserved({static_cast<std::byte*>(std::align(huge_page_size, size, start, room)), size},
                  [base, length](std::byte*) { ::munmap(base, length); });
  map_afresh(reserved.bytes());
  return reserved;
}

class odp_pool final : public block_pool {
 public:
  odp_pool(gpu& graphics, connection& link, const settings& given, std::uint64_t blocks)
      : gpu_(graphics),
        link_(link),
        given_(given),
        memory_(reserve(blocks * given.block_bytes)),
        region_(register_pool()),
        migrated_at_first_(migrated_by_driver()) {}

  void back(block_id block) override {
    const byte_span bytes = bytes_of(block);
    gpu_.migrate(bytes);
    if (given_.prefetch) {
      region_.prefetch(bytes);
      ++counts_.prefetches;
    }
    link_.send({notice::subject::new_block, region_.get()->rkey, address_of(bytes), block});
  }

  void free(block_id block) override { map_afresh(bytes_of(block)); }

  byte_span for_gpu(block_id block) override { return bytes_of(block); }

  [[nodiscard]] bool is_in_ram(block_id block) const override {
    return residency_of(bytes_of(block)).ram > 0;
  }

  [[nodiscard]] pool_counts counts() const override {
    pool_counts all = counts_;
    all.pages_migrated = migrated_by_driver();
    if (all.pages_migrated) *all.pages_migrated -= *migrated_at_first_;
    const std::optional<odp_state> state = region_.state();
    all.pages_migrated_by_nic = state ? std::optional(state->migrated_pages) : std::nullopt;
    return all;
  }

 private:
  memory_region register_pool() {
    auto region =
        memory_region::on_demand(link_.pd(), memory_.bytes(), payload_access | access_odp_p2p);
    ++counts_.registrations;
    link_.send({notice::subject::new_key, region.get()->rkey});
    return region;
  }

  [[nodiscard]] byte_span bytes_of(block_id block) const {
    return memory_.bytes().subspan(block * given_.block_bytes, given_.block_bytes);
  }

  [[nodiscard]] std::optional<std::uint64_t> migrated_by_driver() const {
    if (!gpu_.info().has(gpu_capability::migration_counters)) return std::nullopt;
    const migration_counters moved = gpu_.counters();
    return moved.to_ram + moved.evicted;
  }

  gpu& gpu_;
  connection& link_;
  settings given_;
  pool_counts counts_;
  buffer memory_;
  memory_region region_;
  std::optional<std::uint64_t> migrated_at_first_;
};

}  // namespace

std::unique_ptr<block_pool> make_odp_pool(gpu& graphics, connection& link, const settings& given,
                                          const schedule& planned) {
  graphics.require(gpu_capability::system_memory);
  return std::make_unique<odp_pool>(graphics, link, given, planned.reserved_blocks);
}

}  // namespace hmm_p2p::bench::pool
