// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <unistd.h>

#include <string>

namespace hmm_p2p::gpu_costs {
namespace {

void refuses(const std::string& arguments, const char* cause) {
  const std::string command = "exec timeout 60 \"$0\" gpu-costs " + arguments;
  EXPECT_EXIT(::execlp("sh", "sh", "-c", command.c_str(), HMM_P2P, nullptr),
              testing::ExitedWithCode(2), cause)
      << arguments;
}

TEST(GpuCostsDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  refuses("1", "not expected: 1");
  refuses("--gpu", "--gpu: ");
  refuses("--mib 0", "--mib: ");
  refuses("--mib 1.5", "--mib: ");
  refuses("--rounds -1", "--rounds: ");
  refuses("--rounds 1001", "--rounds: ");
}

}  // namespace
}  // namespace hmm_p2p::gpu_costs
