// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <unistd.h>

#include <string>

namespace mlx5_model::test {
namespace {

void refuses(const std::string& arguments, const char* cause) {
  const std::string command = "exec timeout 60 \"$0\" " + arguments;
  EXPECT_EXIT(::execlp("sh", "sh", "-c", command.c_str(), MLX5_MODEL, nullptr),
              testing::ExitedWithCode(2), cause)
      << arguments;
}

TEST(OptionsDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  refuses("", "--socket");
  refuses("--socket ''", "--socket");
  refuses("--socket $(printf %0107d 1)", "at most 106 bytes");
  refuses("--socket /tmp/nic --peer ''", "--peer");
  refuses("--socket /tmp/nic --vfio-peer ''", "--vfio-peer");
  refuses("--socket /tmp/nic --nic connectx-6", "--nic");
  refuses("--socket /tmp/nic --lid 0", "--lid");
  refuses("--socket /tmp/nic --hostile -1", "--hostile");
  refuses("--socket /tmp/nic --link-listen /tmp/nic", "of its own");
  refuses("--socket /tmp/nic --link-connect /tmp/nic", "of its own");
  refuses("--socket /tmp/nic --link-listen a --link-connect b", "excludes");
  refuses("--socket /tmp/nic --link-listen a --ethernet b", "excludes");
  refuses("--socket /tmp/nic --max-gap 1", "requires --ethernet");
  refuses("--socket /tmp/nic --ethernet a --max-gap -1", "0 to 86400");
  refuses("--socket /tmp/nic --ethernet a --max-gap nan", "0 to 86400");
  refuses("--socket /tmp/nic --ethernet a --max-gap ''", "empty");
}

}  // namespace
}  // namespace mlx5_model::test
