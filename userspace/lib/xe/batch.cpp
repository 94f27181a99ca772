// SPDX-License-Identifier: GPL-2.0
#include "batch.hpp"

#include <algorithm>

namespace hmm_p2p::xe {
namespace {

constexpr std::uint32_t mem_copy_dwords = 10;
/// A linear copy by bytes, which needs no alignment.
constexpr std::uint32_t mem_copy = 2U << 29 | 0x5aU << 22 | (mem_copy_dwords - 2);
constexpr std::uint32_t batch_buffer_end = 0xaU << 23;

/// The driver's own copies stay below 64 KiB.
constexpr std::size_t widest_copy = std::size_t{32} << 10;

/// An entry of the driver's table of cache policies. The caches see nothing of a NIC's writes.
constexpr std::uint32_t uncached_policy = 3;
constexpr std::uint32_t both_sides_uncached = uncached_policy << 28 | uncached_policy << 3;

void append_address(std::vector<std::uint32_t>& dwords, std::uint64_t address) {
  dwords.push_back(static_cast<std::uint32_t>(address));
  dwords.push_back(static_cast<std::uint32_t>(address >> 32));
}

}  // namespace

std::vector<std::uint32_t> encode_batch(std::span<const transfer_request> transfers) {
  std::vector<std::uint32_t> dwords;
  for (const transfer_request& each : transfers) {
    for (std::size_t done = 0; done < each.size; done += widest_copy) {
      const auto width = static_cast<std::uint32_t>(std::min(widest_copy, each.size - done));
      // A linear copy has no use for the height and the two pitches.
      dwords.insert(dwords.end(), {mem_copy, width - 1, 0, 0, 0});
      append_address(dwords, each.from + done);
      append_address(dwords, each.to + done);
      dwords.push_back(both_sides_uncached);
    }
  }
  dwords.push_back(batch_buffer_end);
  return dwords;
}

}  // namespace hmm_p2p::xe
