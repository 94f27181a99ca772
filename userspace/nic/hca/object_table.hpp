// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "hca/command_error.hpp"

namespace mlx5_model {

// Numbered objects of one kind. A number is reused as late as possible, so that a stale one fails.
// An object that another one holds cannot be destroyed.
template <typename Object>
class ObjectTable {
 public:
  ObjectTable(u32 first, u32 limit) : first_(first), limit_(limit), next_(first) {}

  // Calls Object(number, arguments...).
  template <typename... Arguments>
  u32 create(Arguments&&... arguments) {
    require(objects_.size() < limit_ - first_, "no free number", CommandStatus::limit_exceeded);
    while (objects_.contains(next_)) advance();
    const u32 number = next_;
    objects_.emplace(number,
                     std::make_shared<Object>(number, std::forward<Arguments>(arguments)...));
    advance();
    return number;
  }

  void destroy(u32 number) {
    require(hold(number).use_count() == 1, "still in use", CommandStatus::bad_resource_state);
    objects_.erase(number);
  }

  void clear() { objects_.clear(); }

  [[nodiscard]] Object* find(u32 number) const {
    const auto it = objects_.find(number);
    return it == objects_.end() ? nullptr : it->second.get();
  }

  // For commands: these throw if there is no such object.
  Object& at(u32 number) const { return *hold(number); }
  const std::shared_ptr<Object>& hold(u32 number) const {
    const auto it = objects_.find(number);
    require(it != objects_.end(), "no such object", CommandStatus::bad_resource);
    return it->second;
  }

  [[nodiscard]] auto begin() const { return objects_.begin(); }
  [[nodiscard]] auto end() const { return objects_.end(); }

 private:
  void advance() { next_ = next_ + 1 == limit_ ? first_ : next_ + 1; }

  u32 first_;
  u32 limit_;
  u32 next_;
  std::unordered_map<u32, std::shared_ptr<Object>> objects_;
};

// An object that is nothing but its number, such as a protection domain.
struct Handle {
  explicit Handle(u32 /*number*/) {}
};

}  // namespace mlx5_model
