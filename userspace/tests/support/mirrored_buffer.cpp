// SPDX-License-Identifier: GPL-2.0
#include "mirrored_buffer.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

namespace hmm_p2p::test {
namespace {

// Freed VRAM keeps its bytes, so another process's pattern must not pass for ours.
std::uint64_t fresh_seed() {
  static std::atomic<std::uint32_t> count;
  return static_cast<std::uint64_t>(::getpid()) << 32 | ++count;
}

}  // namespace

void compare_bytes(const_byte_span seen, const_byte_span expected, std::uint64_t address,
                   const char* observer) {
  if (seen.size() != expected.size()) throw error(EINVAL, "the compared spans differ in size");
  if (std::memcmp(seen.data(), expected.data(), seen.size()) == 0) return;

  const std::size_t first = std::ranges::mismatch(seen, expected).in1 - seen.begin();
  if (first == seen.size()) throw error(EILSEQ, "bytes changed while they were being compared");
  std::size_t wrong = 0;
  for (std::size_t i = first; i < seen.size(); ++i) wrong += seen[i] != expected[i] ? 1 : 0;
  std::array<char, 256> message{};
  std::snprintf(message.data(), message.size(),
                "%s saw %zu wrong bytes among the %zu at %#lx; byte %#zx is 0x%02x, not 0x%02x",
                observer, wrong, seen.size(), address, first, std::to_integer<int>(seen[first]),
                std::to_integer<int>(expected[first]));
  throw error(EILSEQ, message.data());
}

byte_span mirrored_buffer::expected(const_byte_span part) {
  const std::size_t offset = address_of(part) - address_of(bytes());
  if (offset > reference_.size() || part.size() > reference_.size() - offset) {
    throw error(ERANGE, "the span is not a part of this buffer");
  }
  return byte_span(reference_).subspan(offset, part.size());
}

void mirrored_buffer::fill_with_cpu() {
  fill_pattern(reference_, fresh_seed());
  std::ranges::copy(reference_, memory_.data());
}

void mirrored_buffer::fill_with(gpu& writer, placement where) {
  fill_pattern(reference_, fresh_seed());
  writer.flush_remote_writes();
  writer.write(bytes(), reference_, where);
}

void mirrored_buffer::verify(const_byte_span part, const_byte_span seen, const char* observer) {
  compare_bytes(seen, expected(part), address_of(part), observer);
}

void mirrored_buffer::verify_with(gpu& reader, const_byte_span part) {
  thread_local std::vector<std::byte> scratch;
  if (scratch.size() < part.size()) scratch.resize(part.size());
  const byte_span seen = byte_span(scratch).first(part.size());
  reader.flush_remote_writes();
  const bool can_stay = reader.info().has(gpu_capability::placement_control);
  reader.read(seen, part, can_stay ? in_place : placement{});
  verify(part, seen, "the GPU");
}

}  // namespace hmm_p2p::test
