// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/residency.hpp>

#include "memory_map.hpp"

#include <algorithm>

namespace hmm_p2p {

/// The runs of pages that overlap `bytes` and are not on a device. `locations` is what
/// locate_pages() gives for `bytes`.
[[nodiscard]] inline std::vector<const_byte_span> runs_off_device(
    const_byte_span bytes, std::span<const page_location> locations) {
  const const_byte_span pages = enclosing_pages(bytes);
  std::vector<const_byte_span> runs;
  for (auto first = locations.begin(); first != locations.end();) {
    const auto last = std::find(first, locations.end(), page_location::device);
    if (first != last) {
      runs.push_back(
          pages.subspan((first - locations.begin()) * page_size(), (last - first) * page_size()));
    }
    first = last == locations.end() ? last : last + 1;
  }
  return runs;
}

}  // namespace hmm_p2p
