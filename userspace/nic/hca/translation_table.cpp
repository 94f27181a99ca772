// SPDX-License-Identifier: GPL-2.0
#include "hca/translation_table.hpp"

#include <endian.h>

#include <cstring>

namespace mlx5_model {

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
