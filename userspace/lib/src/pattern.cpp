// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/pattern.hpp>

#include <endian.h>

#include <cstring>

namespace hmm_p2p {

void fill_pattern(byte_span bytes, std::uint64_t seed) noexcept {
  std::uint64_t index = 0;
  std::uint64_t word = htole64(pattern_word(seed, index));
  while (bytes.size() >= sizeof(word)) {
    std::memcpy(bytes.data(), &word, sizeof(word));
    bytes = bytes.subspan(sizeof(word));
    word = htole64(pattern_word(seed, ++index));
  }
  if (!bytes.empty()) std::memcpy(bytes.data(), &word, bytes.size());
}

std::uint64_t checksum(const_byte_span bytes) noexcept {
  std::uint64_t sum = 0;
  std::uint64_t position = 0;
  for (const std::byte byte : bytes) sum += ++position * (std::to_integer<unsigned>(byte) + 1);
  return sum;
}

}  // namespace hmm_p2p
