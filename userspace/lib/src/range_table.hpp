// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

#include <map>
#include <mutex>
#include <optional>

namespace hmm_p2p {

/// Memory that a back end has handed out, and that does not migrate.
enum class fixed_memory { ram, vram };

/// Which of some disjoint ranges holds a span. It is thread-safe.
class range_table {
 public:
  /// Lists `memory->bytes()` until the buffer, which has the first `size` of them, is released. The
  /// table must outlive it.
  template <typename Memory>
  [[nodiscard]] buffer adopt(std::shared_ptr<Memory> memory, std::size_t size, fixed_memory kind,
                             file_descriptor dmabuf = {}) {
    const byte_span range = memory->bytes();
    const std::uint64_t end = address_of(range) + range.size();
    buffer listed(
        range.first(size),
        [this, end, held = std::move(memory)](std::byte*) mutable {
          forget(end);
          held.reset();
        },
        std::move(dmabuf));
    const std::scoped_lock lock(mutex_);
    by_end_.insert_or_assign(end, entry{address_of(range), kind});
    return listed;
  }

  /// Empty unless one range holds all of `bytes`.
  [[nodiscard]] std::optional<fixed_memory> find(const_byte_span bytes) const {
    const std::scoped_lock lock(mutex_);
    const auto found = by_end_.lower_bound(address_of(bytes) + bytes.size());
    if (found == by_end_.end() || found->second.start > address_of(bytes)) return std::nullopt;
    return found->second.kind;
  }

 private:
  struct entry {
    std::uint64_t start;
    fixed_memory kind;
  };

  void forget(std::uint64_t end) {
    const std::scoped_lock lock(mutex_);
    by_end_.erase(end);
  }

  mutable std::mutex mutex_;
  std::map<std::uint64_t, entry> by_end_;
};

}  // namespace hmm_p2p
