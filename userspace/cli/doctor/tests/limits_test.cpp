// SPDX-License-Identifier: GPL-2.0
// Input past a limit is refused, with that limit.
#include "doctor/devices.hpp"
#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::doctor {
namespace {

TEST(Limits, OfJson) {
  EXPECT_HAS(refusal_of("{\"a\":" + std::string(100000, '[')), "more than 16 levels");
  EXPECT_HAS(refusal_of("{" + repeated("\"a\":0,", 300) + "\"b\":0}"), "more than 256 keys");
  EXPECT_HAS(
      refusal_of(
          R"({"format":"hmm-p2p-doctor","version":1,"machine":{"origin":"live","numa_hidden":false,"pci":[)" +
          repeated("{},", 16384) + "{}]}}"),
      "more than 16,384 entries in machine.pci");
}

TEST(Limits, OfWhatEveryPairRepeats) {
  const auto refusal_after = [](void (*spoil)(machine&)) {
    machine facts = healthy_machine();
    spoil(facts);
    return refusal_of(snapshot_of(facts));
  };
  EXPECT_HAS(refusal_after([](machine& m) { m.nics[0].name.resize(257, 'n'); }),
             "256 bytes in a name");
  EXPECT_HAS(refusal_after([](machine& m) { m.pci[0].address.resize(33, '0'); }),
             "32 bytes in a PCI address");
  EXPECT_HAS(refusal_after([](machine& m) { m.backend_problems.assign(1000, "absent"); }),
             "4,096 bytes of text");
  EXPECT_HAS(refusal_after([](machine& m) { m.pairs[0].probes.resize(9); }), "8 probes");
}

TEST(Limits, OfText) {
  EXPECT_HAS(refusal_of(std::string(1'000'001, '[')), "more than 1,000,000 brackets");
  EXPECT_HAS(refusal_of(std::string(1'000'001, '\r')), "more than 1,000,000 lines");
  EXPECT_HAS(refusal_of(repeated("00:00.0 a: b\n", 16385)), "more than 16,384 PCI functions");
  EXPECT_HAS(refusal_of("GPU0" + repeated(" NIC1", 512) + "\nGPU0 X\n"), "more than 512 columns");
  EXPECT_HAS(refusal_of("-[0000:00]" + repeated("-+", 65) + "-00.0\n"), "more than 64 levels");

  std::string chain;
  std::string crowd;
  for (unsigned bus = 0; bus < 34; ++bus) {
    chain += listed_port(pci_address(0, bus, 0, 0), "a port", "Upstream",
                         pci_address(0, bus + 1, 0, 0).substr(5, 2));
  }
  for (unsigned bus = 0; bus < 129; ++bus) {
    crowd += listed_device(pci_address(0, bus, 0, 0), some_gpu) +
             listed_device(pci_address(0, bus, 1, 0), some_nic);
  }
  EXPECT_HAS(refusal_of(chain), "more than 32 PCI bridges above one function");
  EXPECT_HAS(refusal_of(crowd), "more than 16,384 pairs");
}

TEST(Limits, OfXml) {
  for (const std::string root : {"topology", "system"}) {
    const auto refusal_within = [&](const std::string& content) {
      return refusal_of(replaced("<@ version=\"1\">" + content + "</@>", "@", root));
    };
    EXPECT_HAS(refusal_within(repeated("<a>", 64)), "more than 64 levels");
    EXPECT_HAS(refusal_within(repeated("<a/>", 4097)), "more than 4,096 XML elements directly");
    EXPECT_HAS(refusal_within(repeated("<a>" + repeated("<b/>", 255) + "</a>", 256)),
               "more than 65,536 XML elements");
    EXPECT_HAS(refusal_within("<a" + repeated(" b=''", 65) + "/>"), "more than 64 attributes");
  }
}

}  // namespace
}  // namespace hmm_p2p::doctor
