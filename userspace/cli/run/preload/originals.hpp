// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <mutex>
#include <unordered_map>
#include <utility>

namespace hmm_p2p::run {

/// The provider's functions that one hook has replaced, by the object that held them.
template <typename Function>
class originals {
 public:
  void replace(const void* owner, Function& slot, Function hook) {
    const std::scoped_lock lock(mutex_);
    if (slot != nullptr && slot != hook) functions_[owner] = std::exchange(slot, hook);
  }

  Function of(const void* owner) {
    const std::scoped_lock lock(mutex_);
    return functions_.at(owner);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, Function> functions_;
};

}  // namespace hmm_p2p::run
