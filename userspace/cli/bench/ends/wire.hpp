// SPDX-License-Identifier: GPL-2.0
// What the processes of a benchmark tell each other: one line of JSON each time. A server takes
// only numbers and names from fixed lists, never a command line.
#pragma once

#include "bench/model/job.hpp"

namespace hmm_p2p::bench {

/// With neither member, it asks for the host's description.
struct request {
  std::optional<job> start{};
  std::optional<unsigned> finish_within{};  ///< seconds
  /// Whether the benchmark is over. A client of the first release never says.
  std::optional<bool> last{};
};

struct reply {
  std::optional<std::string> problem{};
  bool fatal = false;
  bool aborted = false;
  std::optional<host_info> host{};
  std::optional<end_report> report{};
};

/// For request, reply, job, device_choice and end_report; decode() also for run::gpu_report.
template <typename Message>
[[nodiscard]] std::string encode(const Message& message);
template <typename Message>
[[nodiscard]] Message decode(const std::string& line);

}  // namespace hmm_p2p::bench
