// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/preload/mappings.hpp"

namespace hmm_p2p::run {

/// In pages.
struct move_limits {
  std::size_t room = 0;  ///< how many the region may have on the GPU
  std::size_t fill = 0;  ///< its untouched pages get memory only if they are no more than this
};

/// Which of a region's pages go to the GPU, and how many do not, for each reason.
struct move_plan {
  move_plan(byte_span pages, const mappings& mapped, move_limits limits);

  std::vector<byte_span> runs;
  std::size_t moved = 0;   ///< in `runs`, with those that are on the GPU already
  std::size_t filled = 0;  ///< in `runs`, and untouched so far

  std::size_t untouched = 0;
  std::size_t beyond_room = 0;
  std::size_t unmapped = 0;  ///< or PROT_NONE
  std::size_t backed = 0;    ///< by a file, shared memory or hugetlbfs
  std::string backing;       ///< the name of one of those
};

}  // namespace hmm_p2p::run
