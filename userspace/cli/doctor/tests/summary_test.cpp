// SPDX-License-Identifier: GPL-2.0
// The report on a machine with many pairs.
#include "doctor/report.hpp"
#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace hmm_p2p::doctor {
namespace {

/// Eight switches, each with a GPU and four NICs.
machine large_machine() {
  std::string listing;
  for (const char high : std::string("13579bdf")) listing += listed_switch(high, 4);
  return parse_input(listing);
}

TEST(Summary, IsAScreenfulWithEachGpusBestNics) {
  const std::string text = to_text(diagnose(large_machine()));
  EXPECT_LE(std::ranges::count(text, '\n'), 40) << text;
  const std::string report = report_on(large_machine());
  EXPECT_HAS(report, "0000:13:00.0 0000:14:00.0, 0000:14:00.1, 2 more PIX unknown 28 unknown ");
  EXPECT_HAS(report, "0000:f3:00.0 0000:f4:00.0, 0000:f4:00.1, 2 more PIX unknown 28 unknown ");
  EXPECT_HAS(report, "0000:d2:10.0;0000:f2:08.0;0000:f2:10.0 ");
  EXPECT_HAS(report, "256 pairs");
}

TEST(Summary, NeverHidesABrokenPair) {
  machine facts = large_machine();
  facts.pairs[31].probes = {
      {probe_memory::odp, "", {outcome::wrong_bytes, "lost"}, {outcome::in_place, ""}}};
  EXPECT_HAS(report_on(facts),
             "verdict broken 0000:13:00.0 and 0000:f4:00.3: NIC writes to the GPU fail");
}

TEST(Summary, TheSnapshotStillHasEveryPair) {
  const std::string snapshot = snapshot_of(large_machine());
  std::size_t verdicts = 0;
  for (std::size_t at = 0; (at = snapshot.find("\"verdict\":", at)) != std::string::npos; ++at)
    ++verdicts;
  EXPECT_EQ(verdicts, 256U);
}

TEST(Summary, EveryPairIsThereOnRequest) {
  const std::string text = to_text(diagnose(large_machine()), true);
  EXPECT_HAS(text, "Pair 0000:13:00.0 and 0000:f4:00.3");
  EXPECT_LT(text.rfind("0000:f3:00.0  0000:f4:00.0"), text.rfind("0000:f3:00.0  0000:14:00.0"));
}

TEST(Ranking, PutsANicThatCanGoDirectBeforeANearerOne) {
  EXPECT_HAS(report_on(parse_input("GPU0 bnxt_re0 mlx5_0 mlx5_1 CPU\nGPU0 X PIX SYS PHB\n")),
             "GPU0 mlx5_1 PHB unknown GPU0 mlx5_0 SYS unknown GPU0 bnxt_re0 PIX migrates");
}

}  // namespace
}  // namespace hmm_p2p::doctor
