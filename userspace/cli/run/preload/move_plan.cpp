// SPDX-License-Identifier: GPL-2.0
#include "run/preload/move_plan.hpp"

#include "run/page_scan.hpp"

namespace hmm_p2p::run {
namespace {

void append_run(std::vector<byte_span>& runs, byte_span run) {
  if (run.empty()) return;
  if (!runs.empty() && runs.back().data() + runs.back().size() == run.data()) {
    runs.back() = {runs.back().data(), runs.back().size() + run.size()};
  } else {
    runs.push_back(run);
  }
}

}  // namespace

move_plan::move_plan(byte_span pages, const mappings& mapped, move_limits limits)
    : unmapped(pages_in(pages)) {
  std::vector<std::pair<byte_span, page_location>> candidates;
  std::size_t on_gpu = 0;
  for (const mapping& part : mapped.within(pages)) {
    unmapped -= pages_in(part.bytes);
    if (!part.is_anonymous()) {
      backed += pages_in(part.bytes);
      backing = part.name;
      continue;
    }
    scan_pages(part.bytes, [&](byte_span run, page_location place) {
      if (place == page_location::absent) untouched += pages_in(run);
      if (place == page_location::device) on_gpu += pages_in(run);
      candidates.emplace_back(run, place);
    });
  }

  const bool fills = untouched <= limits.fill;
  if (fills) untouched = 0;
  std::size_t room = limits.room - std::min(on_gpu, limits.room);
  for (auto [run, place] : candidates) {
    if (place == page_location::absent && !fills) continue;
    if (place != page_location::device) {
      const std::size_t fitting = std::min(room, pages_in(run));
      beyond_room += pages_in(run) - fitting;
      room -= fitting;
      run = run.first(fitting * page_size());
    }
    if (place == page_location::absent) filled += pages_in(run);
    moved += pages_in(run);
    append_run(runs, run);
  }
}

}  // namespace hmm_p2p::run
