// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/job.hpp"

#include <chrono>
#include <stdexcept>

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
  /// Throws, with the program's last words, if it fails or outlasts `patience`. Either way the
  /// program is gone afterwards.
  virtual end_report finish(std::chrono::seconds patience) = 0;
};

/// No further run can succeed.
struct fatal_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace hmm_p2p::bench
