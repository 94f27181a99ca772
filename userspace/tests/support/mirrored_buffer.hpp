// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

namespace hmm_p2p::test {

/// Throws EILSEQ with the count, and the place of the first, if any byte differs.
void compare_bytes(const_byte_span seen, const_byte_span expected, std::uint64_t address,
                   const char* observer);

/// Memory under test, beside a copy in RAM of what it should hold. Both start as zeros.
class mirrored_buffer {
 public:
  explicit mirrored_buffer(buffer memory)
      : memory_(std::move(memory)), reference_(memory_.size()) {}

  [[nodiscard]] byte_span bytes() const noexcept { return memory_.bytes(); }
  [[nodiscard]] const buffer& memory() const noexcept { return memory_; }
  /// The reference copy of a part of `bytes()`.
  [[nodiscard]] byte_span expected(const_byte_span part);

  /// Each stores a pattern that was never used before.
  void fill_with_cpu();
  void fill_with(gpu& writer, placement where = {});

  /// Compares what `observer` saw in `part` with the reference.
  void verify(const_byte_span part, const_byte_span seen, const char* observer);
  void verify_with_cpu(const_byte_span part) { verify(part, part, "the CPU"); }
  /// Leaves the pages where they are.
  void verify_with(gpu& reader, const_byte_span part);

 private:
  buffer memory_;
  std::vector<std::byte> reference_;
};

}  // namespace hmm_p2p::test
