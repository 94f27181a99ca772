// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <map>
#include <set>

#include "hca/command_error.hpp"
#include "hca/limits.hpp"
#include "net/packet.hpp"

namespace mlx5_model {

// Which queue pairs get a copy of the datagrams for each multicast GID.
class MulticastGroups {
 public:
  void attach(const Gid& group, u32 qpn) {
    require(is_multicast(group), "not a multicast GID");
    const auto found = groups_.find(group);
    require(found == groups_.end()
                ? groups_.size() < u64{1} << kLogMaxGroups
                : found->second.size() < kMaxGroupMembers || found->second.contains(qpn),
            "too many groups or members", CommandStatus::limit_exceeded);
    groups_[group].insert(qpn);
  }

  void detach(const Gid& group, u32 qpn) {
    const auto found = groups_.find(group);
    require(found != groups_.end() && found->second.erase(qpn) == 1, "not attached");
    if (found->second.empty()) groups_.erase(found);
  }

  void forget(u32 qpn) {
    for (auto& [group, members] : groups_) members.erase(qpn);
    std::erase_if(groups_, [](const auto& entry) { return entry.second.empty(); });
  }

  void clear() { groups_.clear(); }

  [[nodiscard]] std::set<u32> members(const Gid& group) const {
    const auto found = groups_.find(group);
    return found == groups_.end() ? std::set<u32>() : found->second;
  }

 private:
  std::map<Gid, std::set<u32>> groups_;
};

}  // namespace mlx5_model
