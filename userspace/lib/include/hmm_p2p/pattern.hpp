// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

namespace hmm_p2p {

/// Bytes 8 * `index` onwards, little-endian, of what `gpu::fill()` stores. No two words match.
[[nodiscard]] constexpr std::uint64_t pattern_word(std::uint64_t seed,
                                                   std::uint64_t index) noexcept {
  const std::uint64_t word = (seed * 0xd1342543de82ef95ULL + index + 1) * 0x9e3779b97f4a7c15ULL;
  return word ^ (word >> 32);
}

/// `gpu::fill()` on the CPU.
void fill_pattern(byte_span bytes, std::uint64_t seed) noexcept;

/// `gpu::checksum()` on the CPU: the sum of (i + 1) * (byte i + 1), modulo 2^64.
[[nodiscard]] std::uint64_t checksum(const_byte_span bytes) noexcept;

}  // namespace hmm_p2p
