// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>
#include <unordered_map>

#include "base/bits.hpp"

namespace mlx5_model {

// A memory key's table, as 64-bit words. An implicit region's tables span megabytes and are nearly
// all zero, so only the blocks that hold something take memory.
class TranslationTable {
 public:
  explicit TranslationTable(u64 capacity) : capacity_(capacity) {}

  [[nodiscard]] u64 capacity() const { return capacity_; }

  [[nodiscard]] u64 operator[](u64 index) const {
    const auto block = blocks_.find(index / kBlockWords);
    return block == blocks_.end() ? 0 : block->second.words[index % kBlockWords];
  }

  [[nodiscard]] bool fits(u64 first, u64 count) const {
    return first <= capacity_ && count <= capacity_ - first;
  }

  // Takes big-endian words, which must fit.
  void store(u64 first, ConstBytes words);

  // Calls visit(first, count) for ranges that cover every word that is not zero.
  template <typename Visitor>
  void for_each_block(Visitor visit) const {
    for (const auto& block : blocks_) visit(block.first * kBlockWords, kBlockWords);
  }

 private:
  static constexpr u64 kBlockWords = 64;

  struct Block {
    std::array<u64, kBlockWords> words{};
  };

  u64 capacity_;
  std::unordered_map<u64, Block> blocks_;
};

}  // namespace mlx5_model
