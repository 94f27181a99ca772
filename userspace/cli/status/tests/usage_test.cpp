// SPDX-License-Identifier: GPL-2.0
#include "support/tests/usage.hpp"

namespace hmm_p2p::status {
namespace {

TEST(StatusDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  const subcommand tool{"status"};
  tool.refuses("1", "not expected");
  tool.refuses("--pid", "--pid");
  tool.refuses("--pid 0", "--pid");
  tool.refuses("--pid 99999999999", "--pid");
  tool.refuses("--interval 1", "requires --watch");
  tool.refuses("--watch --interval nan", "--interval");
  tool.refuses("--watch --interval 0", "--interval");
}

}  // namespace
}  // namespace hmm_p2p::status
