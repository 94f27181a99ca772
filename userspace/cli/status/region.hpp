// SPDX-License-Identifier: GPL-2.0
// One memory region of a process, in the kernel's own words. What a kernel says depends on its age:
//
//   without the series       `odp`, on mlx5
//   the series' release 0.1  also the counter `peer_pages`
//   the present series       also `memory`, `p2p` and the other counters
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace hmm_p2p::status {

/// By the names that `rdma stat show mr` prints.
using counters = std::map<std::string, std::uint64_t>;

/// Starts the name of each counter of pages that were migrated; the cause follows.
inline constexpr std::string_view migrated_prefix = "migrated_";

struct region {
  [[nodiscard]] std::optional<std::uint64_t> count(const std::string& name) const {
    const auto found = counts.find(name);
    return found == counts.end() ? std::nullopt : std::optional(found->second);
  }

  std::string nic;
  bool on_mlx5 = false;
  std::uint32_t number = 0;  ///< `mrn`; unique on its NIC
  std::optional<pid_t> pid;
  std::string process;
  std::uint64_t length = 0;
  // Each is empty if the kernel does not say.
  std::string memory;  ///< pinned, odp, dmabuf or device
  std::string odp;     ///< explicit or implicit
  std::string p2p;     ///< on, off, hugetlb or unsupported
  counters counts;
};

}  // namespace hmm_p2p::status
