// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/job.hpp"

namespace hmm_p2p::bench {

/// The client writes its JSON report to `report_path`.
[[nodiscard]] std::vector<std::string> perftest_command(const job& task,
                                                        const device_choice& devices,
                                                        const std::string& report_path);

/// Reads that report. Empty if perftest could not calibrate its clock, as happens on a busy
/// machine; throws if it holds no result.
[[nodiscard]] std::optional<timing> parse_perftest(const std::string& report, const job& task);

}  // namespace hmm_p2p::bench
