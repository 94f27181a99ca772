// SPDX-License-Identifier: GPL-2.0
#include "base/register_file.hpp"

#include <utility>

namespace amdgpu_model {

u32 register_file::read(u32 index) {
  if (const auto reader = readers_.find(index); reader != readers_.end()) return reader->second();
  return index < values_.size() ? values_[index] : 0;
}

void register_file::write(u32 index, u32 value) {
  if (index >= values_.size()) return;
  const u32 before = std::exchange(values_[index], value);
  if (const auto action = actions_.find(index); action != actions_.end()) action->second(before);
}

void register_file::set_pair(u32 low, u64 value) {
  (*this)[low] = static_cast<u32>(value);
  (*this)[low + 1] = static_cast<u32>(value >> 32);
}

void register_file::fix(u32 index, u32 value) {
  on_read(index, [value] { return value; });
}

}  // namespace amdgpu_model
