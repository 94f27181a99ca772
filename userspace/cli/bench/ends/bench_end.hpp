// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/ends/outcome.hpp"
#include "bench/model/job.hpp"

#include <chrono>

namespace hmm_p2p::bench {

/// One side of a benchmark, on this host or another.
class bench_end {
 public:
  bench_end() = default;
  bench_end(const bench_end&) = delete;
  bench_end& operator=(const bench_end&) = delete;
  virtual ~bench_end() = default;

  [[nodiscard]] virtual host_info describe() = 0;
  /// For a server, returns once it listens.
  virtual void start(const job& task) = 0;
  /// Throws aborted_run, with the program's last words, if it fails or outlasts `patience`. The
  /// program is gone afterwards in any case.
  virtual end_report finish(std::chrono::seconds patience) = 0;
};

}  // namespace hmm_p2p::bench
