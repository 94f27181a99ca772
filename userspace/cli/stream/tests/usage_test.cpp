// SPDX-License-Identifier: GPL-2.0
#include "support/tests/usage.hpp"

namespace hmm_p2p::stream {
namespace {

TEST(StreamDeathTest, WrongUsageExitsWith2AndNamesTheCause) {
  const subcommand tool{"stream"};
  tool.refuses("", "subcommand");
  tool.refuses("send", "HOST");
  tool.refuses("send ''", "HOST");
  tool.refuses("send localhost more", "not expected");
  tool.refuses("send localhost --port 0", "--port");
  tool.refuses("send localhost --transport uc", "--transport");
  tool.refuses("send localhost --frames -1", "--frames");
  tool.refuses("send localhost --interval nan", "--interval");
  tool.refuses("send localhost --frame-size 2G", "--frame-size");
  tool.refuses("recv", "--listen or --ethernet");
  tool.refuses("recv --listen", "--listen");
  tool.refuses("recv --listen ''", "--listen");
  tool.refuses("recv --listen localhost --slots 1001", "--slots");
  tool.refuses("recv --listen localhost --idle 1", "requires --ethernet");
  tool.refuses("recv --listen localhost --ethernet any", "excludes");
  tool.refuses("recv --listen localhost --memory dmabuf --odp-p2p", "--odp-p2p");
  tool.refuses("recv --ethernet 02:00", "--ethernet");
  tool.refuses("recv --ethernet any --udp-port 65536", "--udp-port");
  tool.refuses("recv --ethernet any --memory odp", "excludes");
}

}  // namespace
}  // namespace hmm_p2p::stream
