// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/ends/bench_end.hpp"
#include "bench/model/plan.hpp"

#include <functional>

namespace hmm_p2p::bench {

/// Runs a plan between two ends.
class runner {
 public:
  /// Called after each run, with a line for the user.
  using observer = std::function<void(const std::string&)>;

  /// `tcp_port` is asked before each run for the port on which the server is to listen.
  runner(bench_end& server, bench_end& client, std::string server_address,
         std::function<std::uint16_t()> tcp_port);

  /// Why a mode cannot run.
  [[nodiscard]] std::map<memory_mode, std::string> unavailable() const;

  /// Adds to `into` as it goes, so that an exception loses nothing. A workload that fails is noted
  /// there and left out of later rounds.
  void run(plan planned, results& into, const observer& progress);

 private:
  /// These two add the runs that they repeat to `repeated`, also when they throw.
  [[nodiscard]] sample measure(job task, repeats& repeated);
  [[nodiscard]] std::uint64_t iterations_for(const workload& work, unsigned seconds,
                                             repeats& repeated);
  [[nodiscard]] std::optional<sample> run_once(job task);

  bench_end& server_;
  bench_end& client_;
  std::string server_address_;
  std::function<std::uint16_t()> tcp_port_;
  host_info server_host_;
  host_info client_host_;
  bool one_kernel_;
  bool one_nic_;
};

}  // namespace hmm_p2p::bench
