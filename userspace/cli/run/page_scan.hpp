// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/residency.hpp>

#include <algorithm>

namespace hmm_p2p::run {

/// Calls `visit(run, location)` for runs of whole pages that are in one place, in order. It needs
/// little memory however large `pages` is, so a long run may come in several pieces.
template <typename Byte, typename Visitor>
void scan_pages(std::span<Byte> pages, const Visitor& visit) {
  const std::size_t step = std::size_t{16384} * page_size();
  for (std::size_t at = 0; at < pages.size(); at += step) {
    const auto piece = pages.subspan(at, std::min(step, pages.size() - at));
    const std::vector<page_location> places = locate_pages(piece);
    for (auto first = places.begin(); first != places.end();) {
      const auto last =
          std::find_if(first, places.end(), [&](page_location each) { return each != *first; });
      visit(piece.subspan((first - places.begin()) * page_size(), (last - first) * page_size()),
            *first);
      first = last;
    }
  }
}

[[nodiscard]] inline std::size_t pages_in(const_byte_span pages) {
  return pages.size() / page_size();
}

}  // namespace hmm_p2p::run
