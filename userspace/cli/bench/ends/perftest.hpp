// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/job.hpp"

namespace hmm_p2p::bench {

[[nodiscard]] std::vector<std::string> perftest_command(const job& task,
                                                        const device_choice& devices);

[[nodiscard]] bool mentions_completion_error(const std::string& last_words);

/// Reads the client's table. Empty if perftest could not calibrate its clock, as happens on a busy
/// machine; throws if there is no table.
[[nodiscard]] std::optional<timing> parse_perftest(const std::string& output, const job& task);

}  // namespace hmm_p2p::bench
