// SPDX-License-Identifier: GPL-2.0
#include "hca/translation_table.hpp"

#include <endian.h>

#include <algorithm>
#include <cstring>

namespace mlx5_model {

u64 TranslationTable::run_length(u64 first, u64 step, u64 limit) const {
  const auto block = blocks_.find(first / kBlockWords);
  if (block == blocks_.end()) return 1;
  const auto words = std::span(block->second.words).subspan(first % kBlockWords);
  limit = std::min({limit, capacity_ - first, u64{words.size()}});
  u64 count = 1;
  while (count < limit && words[count] > words[count - 1] &&
         words[count] - words[count - 1] == step) {
    ++count;
  }
  return count;
}

void TranslationTable::store(u64 first, ConstBytes words) {
  while (words.size() >= sizeof(u64)) {
    const u64 skip = first % kBlockWords;
    const u64 count = std::min<u64>(kBlockWords - skip, words.size() / sizeof(u64));
    const auto old = blocks_.find(first / kBlockWords);
    Block block = old == blocks_.end() ? Block{} : old->second;
    std::memcpy(&block.words[skip], words.data(), count * sizeof(u64));
    for (u64& word : std::span(block.words).subspan(skip, count)) word = be64toh(word);

    if (block.words != Block{}.words) {
      blocks_[first / kBlockWords] = block;
    } else if (old != blocks_.end()) {
      blocks_.erase(old);
    }
    first += count;
    words = words.subspan(count * sizeof(u64));
  }
}

}  // namespace mlx5_model
