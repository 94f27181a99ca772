// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <unistd.h>

#include <string>

namespace hmm_p2p::stream {
namespace {

void refuses(const std::string& arguments, const char* cause) {
  const std::string command = "exec timeout 60 \"$0\" stream " + arguments;
  EXPECT_EXIT(::execlp("sh", "sh", "-c", command.c_str(), HMM_P2P, nullptr),
              testing::ExitedWithCode(2), cause)
      << arguments;
}

TEST(StreamDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  refuses("", "subcommand");
  refuses("send", "HOST");
  refuses("send ''", "HOST");
  refuses("send localhost more", "not expected");
  refuses("send localhost --port 0", "--port");
  refuses("send localhost --transport uc", "--transport");
  refuses("send localhost --frames -1", "--frames");
  refuses("send localhost --interval nan", "--interval");
  refuses("send localhost --frame-size 2G", "--frame-size");
  refuses("recv", "--listen or --ethernet");
  refuses("recv --listen", "--listen");
  refuses("recv --listen ''", "--listen");
  refuses("recv --listen localhost --slots 1001", "--slots");
  refuses("recv --listen localhost --idle 1", "requires --ethernet");
  refuses("recv --listen localhost --ethernet any", "excludes");
  refuses("recv --listen localhost --memory dmabuf --odp-p2p", "--odp-p2p");
  refuses("recv --ethernet 02:00", "--ethernet");
  refuses("recv --ethernet any --udp-port 65536", "--udp-port");
  refuses("recv --ethernet any --memory odp", "excludes");
}

}  // namespace
}  // namespace hmm_p2p::stream
