// SPDX-License-Identifier: GPL-2.0
// The files in samples/ describe invented machines.
#pragma once

#include "doctor/checks/diagnosis.hpp"

namespace hmm_p2p::doctor {

[[nodiscard]] std::string sample(const std::string& name);
/// Replaces every `from`, of which there must be one.
[[nodiscard]] std::string replaced(std::string text, std::string_view from, std::string_view to);

/// The machine of switch-lspci.txt as the doctor would find it live, with nothing amiss, before
/// its one pair is probed.
[[nodiscard]] machine healthy_machine();
[[nodiscard]] pci_function& function_at(machine& facts, const std::string& address);
[[nodiscard]] machine probed(machine facts, outcome write, outcome read,
                             probe_memory memory = probe_memory::odp);

/// "GPU NIC DISTANCE VERDICT" for each pair, a line each.
[[nodiscard]] std::string summary(const machine& facts);
[[nodiscard]] pair_report first_pair(const machine& facts);
/// "STATUS: TEXT -> ADVICE" for each finding on `topic`, of the first pair if there is one.
[[nodiscard]] std::string evidence_on(const machine& facts, std::string_view topic);

}  // namespace hmm_p2p::doctor

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(testing::IsNotSubstring, part, text)
