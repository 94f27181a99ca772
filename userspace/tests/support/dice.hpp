// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/pattern.hpp>

namespace hmm_p2p::test {

/// Seeded choices that are the same with every standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t roll() noexcept { return pattern_word(pattern_word(seed_, rolls_++), 0); }
  std::size_t below(std::size_t bound) noexcept { return roll() % bound; }
  bool one_in(std::size_t odds) noexcept { return below(odds) == 0; }

  /// Some `length` bytes of `bytes`.
  byte_span part_of(byte_span bytes, std::size_t length) noexcept {
    return bytes.subspan(below(bytes.size() - length + 1), length);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t rolls_ = 0;
};

}  // namespace hmm_p2p::test
