// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/settings.hpp"

#include <hmm_p2p/buffer.hpp>

#include <stdexcept>

namespace hmm_p2p::bench::pool {
namespace {

/// The slabs then hold at most a sixteenth of VRAM beyond their live blocks.
constexpr std::uint64_t slabs_in_vram = 32;

void refuse_unless(bool holds, const std::string& problem) {
  if (!holds) throw std::invalid_argument(problem);
}

}  // namespace

std::string name_of(workload work) {
  return std::array{"elastic", "oversubscribed", "dense"}.at(static_cast<std::size_t>(work));
}

std::string name_of(mode way) {
  return std::array{"odp-p2p", "dmabuf-whole", "dmabuf-slabs"}.at(static_cast<std::size_t>(way));
}

settings fit(settings wanted, std::uint64_t free_vram) {
  const std::uint64_t block = wanted.block_bytes;
  refuse_unless(block % page_size() == 0,
                "--block-size is not a multiple of a page, " + size_text(page_size()));
  refuse_unless(wanted.slab_bytes % block == 0,
                "--slab-size is not a multiple of a block, " + size_text(block));
  refuse_unless(wanted.vram_bytes <= free_vram,
                "--vram is more than the GPU has free, " + rounded_size_text(free_vram));

  if (wanted.vram_bytes == 0) wanted.vram_bytes = free_vram;
  const std::uint64_t blocks = wanted.vram_blocks();
  refuse_unless(blocks >= fewest_vram_blocks && blocks <= most_vram_blocks,
                rounded_size_text(wanted.vram_bytes) + " of VRAM holds " + std::to_string(blocks) +
                    " blocks of " + size_text(block) + ", and the pool needs " +
                    std::to_string(fewest_vram_blocks) + " to " + std::to_string(most_vram_blocks) +
                    ": change --block-size or --vram");
  wanted.vram_bytes = blocks * block;

  if (wanted.slab_bytes == 0) {
    wanted.slab_bytes = (blocks + slabs_in_vram / 2) / slabs_in_vram * block;
  }
  refuse_unless(wanted.slab_bytes <= wanted.vram_bytes,
                "--slab-size is more than the pool's VRAM, " + size_text(wanted.vram_bytes));
  return wanted;
}

}  // namespace hmm_p2p::bench::pool
