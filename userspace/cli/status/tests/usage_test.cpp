// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <unistd.h>

#include <string>

namespace hmm_p2p::status {
namespace {

void refuses(const std::string& arguments, const char* cause) {
  const std::string command = "exec timeout 60 \"$0\" status " + arguments;
  EXPECT_EXIT(::execlp("sh", "sh", "-c", command.c_str(), HMM_P2P, nullptr),
              testing::ExitedWithCode(2), cause)
      << arguments;
}

TEST(StatusDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  refuses("1", "not expected");
  refuses("--pid", "--pid");
  refuses("--pid 0", "--pid");
  refuses("--pid 99999999999", "--pid");
  refuses("--interval 1", "requires --watch");
  refuses("--watch --interval nan", "--interval");
  refuses("--watch --interval 0", "--interval");
}

}  // namespace
}  // namespace hmm_p2p::status
