// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/touch_rate.hpp"

#include <hmm_p2p/gpu.hpp>

#include <atomic>
#include <thread>
#include <vector>

namespace hmm_p2p::run {

/// Keeps a GPU touching some ranges, from a thread that takes no signals, until it is destroyed.
class toucher {
 public:
  /// `passes` goes up each time that every range has been touched.
  toucher(gpu& device, std::vector<byte_span> ranges, touch_rate rate,
          std::atomic<std::uint64_t>& passes);

 private:
  std::jthread thread_;
};

}  // namespace hmm_p2p::run
