// SPDX-License-Identifier: GPL-2.0
// The files in samples/ describe invented machines. Those in samples/released/ are snapshots that
// the release wrote, and stay as they are.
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

// One function each, as `lspci -vvv` prints it. Addresses are "BB:SS.F".
inline constexpr const char* redirect_on =
    "SrcValid+ ReqRedir+ CmpltRedir+ EgressCtrl- DirectTrans-";
inline constexpr const char* some_gpu = "3D controller: NVIDIA Corporation AD102GL [L40S]";
inline constexpr const char* some_nic =
    "Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]";
/// `kind` is Root, Upstream or Downstream, and `below` is the secondary bus.
[[nodiscard]] std::string listed_port(const std::string& address, const std::string& name,
                                      const std::string& kind, const std::string& below,
                                      const std::string& details = "");
[[nodiscard]] std::string listed_device(const std::string& address, const std::string& heading,
                                        const std::string& details = "");
/// A root port on bus `high`0, with a switch that redirects, a GPU on `high`3, and `nics` NIC
/// functions on `high`4.
[[nodiscard]] std::string listed_switch(char high, unsigned nics = 1);

/// What parse_input() throws, or "accepted: " and the summary.
[[nodiscard]] std::string refusal_of(const std::string& text);
[[nodiscard]] std::string snapshot_of(const machine& facts);
/// The default report, on one line.
[[nodiscard]] std::string report_on(const machine& facts);
[[nodiscard]] std::string repeated(std::string_view text, std::size_t times);

/// "GPU NIC DISTANCE VERDICT" for each pair, a line each.
[[nodiscard]] std::string summary(const machine& facts);
[[nodiscard]] pair_report first_pair(const machine& facts);
/// "STATUS: TEXT -> ADVICE" for each finding on `topic`, of the first pair if there is one.
[[nodiscard]] std::string evidence_on(const machine& facts, std::string_view topic);

}  // namespace hmm_p2p::doctor

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(testing::IsNotSubstring, part, text)
