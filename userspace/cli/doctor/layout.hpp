// SPDX-License-Identifier: GPL-2.0
// The pieces that the full report and the summary are both made of. All of them are safe to print.
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

/// Wraps `text`. Later lines are indented by the width of `lead`.
[[nodiscard]] std::string paragraph(const std::string& lead, std::string_view text);
[[nodiscard]] std::string finding_row(std::string_view level, std::string_view topic,
                                      std::string_view text);
[[nodiscard]] std::string machine_title(const diagnosis& report);
/// "GPU and NIC"
[[nodiscard]] std::string name_of(const diagnosis& report, const pair_report& pair);
/// "broken (write)"
[[nodiscard]] std::string verdict_text(const pair_report& pair);
/// By GPU, and each GPU's best NICs first.
[[nodiscard]] std::vector<const pair_report*> ranked(const diagnosis& report);

}  // namespace hmm_p2p::doctor
