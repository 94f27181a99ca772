// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/results.hpp"
#include "run/gpu_report.hpp"

namespace hmm_p2p::bench {

inline constexpr unsigned longest_run_seconds = 3600;
inline constexpr std::uint64_t most_iterations = 10'000'000;

/// The devices that this host measures with. Empty names mean the first.
struct device_choice {
  std::string nic{};
  unsigned port = 1;
  std::optional<unsigned> gid_index{};
  std::string gpu{};
  /// What they need of perftest. These never come from the other host.
  std::vector<std::string> perftest_arguments{};
};

/// One end's part in one run.
struct job {
  [[nodiscard]] bool is_server() const { return server.empty(); }
  /// How long an end waits for its program.
  [[nodiscard]] std::chrono::seconds patience() const {
    return std::chrono::seconds(60 + 30 * seconds);
  }

  workload work{};
  unsigned seconds = 1;
  std::uint64_t iterations = 0;  ///< if not 0, perftest runs this many and ignores `seconds`
  std::string server{};          ///< empty for the end that listens
  std::uint16_t tcp_port = 0;
  // Two ends that share a kernel or a NIC leave these to the server.
  bool sets_switch = true;
  bool counts_nic = true;
};

struct end_report {
  std::optional<timing> time{};
  tally counts{};
  double gpu_passes_per_s = 0;
};

[[nodiscard]] inline end_report to_end_report(const run::gpu_report& gpu_side) {
  return {.counts = {.pages_migrated = gpu_side.pages_migrated,
                     .pages = gpu_side.pages,
                     .pages_on_gpu = gpu_side.pages_on_gpu},
          .gpu_passes_per_s = gpu_side.passes_per_second()};
}

}  // namespace hmm_p2p::bench
