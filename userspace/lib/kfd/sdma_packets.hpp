// SPDX-License-Identifier: GPL-2.0
// The commands of the system DMA engine, from GFX 9 to GFX 12.0. A packet is a header dword, whose
// low byte is the opcode, and its operands. An address is two dwords, the low one first.
#pragma once

#include "../src/copy_engine.hpp"

#include <vector>

namespace hmm_p2p::kfd {

/// When the engine has done all that comes before it, it stores `value` at `address`.
struct fence {
  std::uint64_t address;
  std::uint32_t value;
};

/// Some firmware mishandles a submission that is smaller.
inline constexpr std::size_t submission_alignment_dwords = 64;

/// The packets for the transfers and then the fence. The fence ends the submission, so that the
/// ring is empty when its value appears.
[[nodiscard]] std::vector<std::uint32_t> encode_submission(
    unsigned gfx_version, std::span<const transfer_request> transfers, fence done);

/// Puts `dwords` in `ring` at a write pointer, and returns the next one. Pointers count bytes, and
/// do not wrap.
[[nodiscard]] std::uint64_t append_to_ring(std::span<std::uint32_t> ring, std::uint64_t pointer,
                                           std::span<const std::uint32_t> dwords);

}  // namespace hmm_p2p::kfd
