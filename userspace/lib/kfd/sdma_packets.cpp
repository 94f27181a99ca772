// SPDX-License-Identifier: GPL-2.0
#include "sdma_packets.hpp"

namespace hmm_p2p::kfd {
namespace {

namespace opcode {
constexpr std::uint32_t nop = 0;
constexpr std::uint32_t linear_copy = 1;
constexpr std::uint32_t fence = 5;
constexpr std::uint32_t user_cache_request = 17 | 1U << 8;
}  // namespace opcode

constexpr unsigned gfx10 = 100000;
constexpr std::size_t fence_dwords = 4;

// From GFX 10 the engine works through the GPU's L2 cache. These bits are in the header of a fence,
// and in the third dword of a cache request.
constexpr std::uint32_t fence_uncached = 3U << 16;
constexpr std::uint32_t l2_invalidate = 1U << 30;
constexpr std::uint32_t l2_write_back = 1U << 31;

// The oldest engines have 22 bits for the size.
static_assert(copy_engine::largest_transfer <= 1U << 22);

std::uint32_t low_half(std::uint64_t address) { return static_cast<std::uint32_t>(address); }
std::uint32_t high_half(std::uint64_t address) { return static_cast<std::uint32_t>(address >> 32); }

}  // namespace

std::vector<std::uint32_t> encode_submission(unsigned gfx_version,
                                             std::span<const transfer_request> transfers,
                                             fence done) {
  constexpr std::uint32_t no_byte_swap = 0;
  const bool is_cached = gfx_version >= gfx10;
  std::vector<std::uint32_t> dwords;
  const auto on_whole_cache = [&](std::uint32_t actions) {
    if (is_cached) dwords.insert(dwords.end(), {opcode::user_cache_request, 0, actions, 0, 0});
  };

  on_whole_cache(l2_write_back | l2_invalidate);
  for (const transfer_request& each : transfers) {
    dwords.insert(dwords.end(), {opcode::linear_copy, static_cast<std::uint32_t>(each.size - 1),
                                 no_byte_swap, low_half(each.from), high_half(each.from),
                                 low_half(each.to), high_half(each.to)});
  }
  on_whole_cache(l2_write_back);
  while ((dwords.size() + fence_dwords) % submission_alignment_dwords != 0) {
    dwords.push_back(opcode::nop);
  }
  const std::uint32_t options = is_cached ? fence_uncached : 0;
  dwords.insert(dwords.end(), {opcode::fence | options, low_half(done.address),
                               high_half(done.address), done.value});
  return dwords;
}

std::uint64_t append_to_ring(std::span<std::uint32_t> ring, std::uint64_t pointer,
                             std::span<const std::uint32_t> dwords) {
  for (const std::uint32_t dword : dwords) {
    ring[pointer / sizeof(dword) % ring.size()] = dword;
    pointer += sizeof(dword);
  }
  return pointer;
}

}  // namespace hmm_p2p::kfd
