// SPDX-License-Identifier: GPL-2.0
#include "stream/ring.hpp"

#include "stream/protocol.hpp"
#include "support/text.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/receive_buffer.hpp>
#include <hmm_p2p/residency.hpp>

#include <sys/mman.h>

#include <cstdlib>
#include <vector>

namespace hmm_p2p::stream {
namespace {

constexpr unsigned receive_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING;

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// Whole 2 MiB folios, so that no other allocation shares a page with the ring.
buffer allocate_from_heap(std::size_t size) {
  size = round_up(size, huge_page_size);
  auto* start = static_cast<std::byte*>(std::aligned_alloc(huge_page_size, size));
  if (start == nullptr) throw_errno("allocate the ring", ENOMEM);
  ::madvise(start, size, MADV_HUGEPAGE);
  return {{start, size}, std::free};
}

buffer allocate_on(gpu& owner, memory_kind kind, std::size_t size) {
  if (const std::uint64_t room = owner.free_vram(); size > room) {
    throw error(ENOMEM, "a ring of " + count_text(size) + " bytes does not fit in the " +
                            count_text(room) + " that are free on " + owner.info().name);
  }
  if (kind == memory_kind::dmabuf) return owner.allocate(size, kind);
  owner.require(gpu_capability::system_memory);
  buffer memory = allocate_from_heap(size);
  owner.touch(memory.bytes());
  return memory;
}

}  // namespace

ring::ring(gpu& owner, const protection_domain& pd, memory_kind kind, std::size_t cells,
           std::size_t cell_size, bool odp_p2p)
    : gpu_(owner),
      kind_(kind),
      cells_(cells),
      cell_size_(round_up(cell_size, cell_alignment)),
      memory_(allocate_on(owner, kind, cells * cell_size_)),
      region_(kind == memory_kind::dmabuf
                  ? memory_region::dmabuf(pd, memory_, receive_access)
                  : memory_region::on_demand(pd, memory_.bytes(),
                                             receive_access | (odp_p2p ? access_odp_p2p : 0))) {
  if (kind == memory_kind::dmabuf) return;

  // A card drops a datagram that faults, and stalls a connection that does.
  try {
    ready_receive_buffer(owner, region_, memory_.bytes());
  } catch (const error& fallback) {
    if (fallback.code() != EXDEV) throw;
    const std::optional<odp_state> state = region_.state();
    const bool could_ask = !odp_p2p && state && !state->p2p;
    warn(fallback.what() +
         std::string(could_ask ? "; --odp-p2p asks for it" : "; see hmm-p2p doctor"));
    // If the GPU took the pages back, the NIC would fault on them again.
    if (owner.info().has(gpu_capability::placement_control)) access_ = in_place;
  }
}

std::uint64_t ring::checksum(const_byte_span bytes) {
  gpu_.flush_remote_writes();
  return gpu_.checksum(bytes, access_);
}

void ring::read(byte_span host, const_byte_span bytes) {
  gpu_.flush_remote_writes();
  gpu_.read(host, bytes, access_);
}

const_byte_span ring::join(std::span<const const_byte_span> pieces) {
  std::vector<const_byte_span> runs;
  std::size_t size = 0;
  for (const const_byte_span piece : pieces) {
    if (!runs.empty() && runs.back().data() + runs.back().size() == piece.data()) {
      runs.back() = {runs.back().data(), runs.back().size() + piece.size()};
    } else {
      runs.push_back(piece);
    }
    size += piece.size();
  }
  if (runs.size() == 1) return runs.front();

  if (spare_.size() < size) spare_ = allocate_on(gpu_, kind_, size);
  gpu_.flush_remote_writes();
  byte_span rest = spare_.bytes();
  for (const const_byte_span run : runs) {
    gpu_.copy(rest.first(run.size()), run, access_);
    rest = rest.subspan(run.size());
  }
  return spare_.bytes().first(size);
}

std::optional<std::uint64_t> ring::pages_migrated() const {
  if (!gpu_.info().has(gpu_capability::migration_counters)) return std::nullopt;
  const migration_counters moved = gpu_.counters();
  return moved.to_ram + moved.evicted;
}

void ring::describe(report& into) const {
  if (kind_ == memory_kind::dmabuf) {
    into.add("ring_bytes_pinned_in_vram", memory_.size());
    return;
  }
  const residency pages = residency_of(memory_.bytes());
  into.add("ring_pages", pages.pages());
  into.add("ring_pages_on_gpu", pages.device);
  into.add("pages_migrated", pages_migrated());
}

}  // namespace hmm_p2p::stream
