// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mirrored_buffer.hpp"

namespace hmm_p2p::test {

/// Each part of a cell has one writer, so that all can be checked while they share pages.
struct cell {
  byte_span messages;
  byte_span cpu_word;
  byte_span gpu_word;
};

/// A buffer of cells that straddle page boundaries. It starts in RAM, filled with a pattern.
class arena : public mirrored_buffer {
 public:
  static constexpr std::size_t word_size = sizeof(std::uint64_t);
  static constexpr std::size_t message_area_size = 9000;

  arena(std::size_t size, std::size_t cell_count, folio_size folios)
      : mirrored_buffer(allocate_system(size, folios)), folios_(folios) {
    const std::size_t stride = (size - word_size) / cell_count / word_size * word_size;
    for (std::size_t i = 0; i < cell_count; ++i) {
      const byte_span rest = bytes().subspan(i * stride);
      cells_.push_back({.messages = rest.subspan(word_size, message_area_size),
                        .cpu_word = rest.first(word_size),
                        .gpu_word = rest.subspan(word_size + message_area_size, word_size)});
    }
    fill_with_cpu();
  }

  [[nodiscard]] std::span<const cell> cells() const noexcept { return cells_; }
  [[nodiscard]] folio_size folios() const noexcept { return folios_; }

 private:
  folio_size folios_;
  std::vector<cell> cells_;
};

}  // namespace hmm_p2p::test
