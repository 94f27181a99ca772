// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string_view>

namespace hmm_p2p::status {

enum class reason {
  on_peer,
  // The NIC's faults migrated pages.
  not_opted_in,
  no_alias,
  no_route,
  outside_window,
  shared_with_child,
  userfaultfd,
  other_migration,
  // Nothing migrated.
  in_ram,
  nothing_mapped,
  // The registration or the kernel decides.
  pinned,
  hugetlb,
  unsupported,
  no_series,
  // The kernel does not tell.
  dmabuf,
  device_memory,
  not_odp,
  other_driver,
  few_counts,
};

struct reason_text {
  std::string_view name;  ///< stable, for scripts
  std::string_view explanation;
  std::string_view advice;  ///< empty if there is nothing to do
};

[[nodiscard]] reason_text describe(reason which);

/// For what follows `migrated_prefix` in a counter's name.
[[nodiscard]] reason reason_for_migration(std::string_view cause);

}  // namespace hmm_p2p::status
