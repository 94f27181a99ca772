// SPDX-License-Identifier: GPL-2.0
// BAR 5. A register is named by its dword index, and is plain storage that starts at 0 until a
// block of the GPU gives it behaviour.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "base/bits.hpp"

namespace amdgpu_model {

class register_file {
 public:
  static constexpr u64 size_in_bytes = 512 << 10;

  /// Accesses by the CPU or by a packet, which may name any index.
  [[nodiscard]] u32 read(u32 index);
  void write(u32 index, u32 value);

  /// The storage, for the block that owns the register.
  [[nodiscard]] u32& operator[](u32 index) { return values_.at(index); }
  [[nodiscard]] u32 operator[](u32 index) const { return values_.at(index); }
  /// A register and the next, which holds the high half.
  [[nodiscard]] u64 pair(u32 low) const { return join((*this)[low], (*this)[low + 1]); }
  void set_pair(u32 low, u64 value);

  void on_read(u32 index, std::function<u32()> reader) { readers_[index] = std::move(reader); }
  /// The action follows the store, and is given the value from before it.
  void on_write(u32 index, std::function<void(u32)> action) { actions_[index] = std::move(action); }
  void fix(u32 index, u32 value);

  void reset() { std::ranges::fill(values_, 0); }

 private:
  std::vector<u32> values_ = std::vector<u32>(size_in_bytes / sizeof(u32));
  std::unordered_map<u32, std::function<u32()>> readers_;
  std::unordered_map<u32, std::function<void(u32)>> actions_;
};

}  // namespace amdgpu_model
