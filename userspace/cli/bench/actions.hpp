// SPDX-License-Identifier: GPL-2.0
// What `hmm-p2p bench` does once its command line has been read.
#pragma once

#include "bench/model/job.hpp"
#include "bench/model/plan.hpp"

namespace hmm_p2p::bench {

struct output_choice {
  bool json = false;
  std::string file{};
  std::string plots{};
};

struct benchmark_options {
  plan planned{};
  bool modes_are_required = false;
  device_choice devices{};
  std::string server{};  ///< empty for both ends on this host
  std::uint16_t port = 0;
  output_choice output{};
};

/// Prints what it has measured however it ends. False if a run failed.
[[nodiscard]] bool run_benchmark(const benchmark_options& options);
void serve_one_client(const device_choice& devices, const std::string& address, std::uint16_t port);
void show_saved_results(const std::string& path, const output_choice& output);

}  // namespace hmm_p2p::bench
