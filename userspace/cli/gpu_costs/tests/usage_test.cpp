// SPDX-License-Identifier: GPL-2.0
#include "support/tests/usage.hpp"

namespace hmm_p2p::gpu_costs {
namespace {

TEST(GpuCostsDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  const subcommand tool{"gpu-costs"};
  tool.refuses("1", "not expected: 1");
  tool.refuses("--gpu", "--gpu: ");
  tool.refuses("--mib 0", "--mib: ");
  tool.refuses("--mib 1.5", "--mib: ");
  tool.refuses("--rounds -1", "--rounds: ");
  tool.refuses("--rounds 1001", "--rounds: ");
}

}  // namespace
}  // namespace hmm_p2p::gpu_costs
