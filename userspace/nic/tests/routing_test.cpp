// SPDX-License-Identifier: GPL-2.0
#include "tests/connection.hpp"

namespace mlx5_model::test {
namespace {

constexpr u64 kIova = 0x7f'ffff'f000;

// A NIC with one page of a peer's BAR to reach, by whichever address a test gives it.
struct Routed : Connection {
  Routed(PeerRoute route, bool iommu) : Connection({}, settings_for(route)) {
    if (!iommu) return;
    // RAM keeps its addresses, to spare the driver a second set.
    Fabric& fabric = driver.card().fabric();
    fabric.unmap(0, ~u64{0});
    EXPECT_TRUE(fabric.map(kPageSize, kRamSize - kPageSize, driver.ram().fd(), kPageSize, true));
    EXPECT_TRUE(fabric.map(kIova, kPageSize, driver.peer().fd(), kPageSize, true));
  }

  static Settings settings_for(PeerRoute route) {
    Settings settings;
    settings.peer_route = route;
    return settings;
  }

  Segment page_at(u64 bus_address) {
    return {0, driver.create_key({.size = kPageSize, .entries = {bus_address | kPresent}}), 100};
  }

  [[nodiscard]] Bytes peer_bytes() const { return driver.peer().bytes().subspan(kPageSize, 100); }
};

struct Case {
  const char* name;
  PeerRoute route;
  bool iommu;
  u64 address;
  std::optional<Counter> loss;
};

void PrintTo(const Case& test, std::ostream* out) { *out << test.name; }

constexpr u64 kBus = kPeerBar + kPageSize;
constexpr u64 kDevicePrivate = 0x3fff'f800'0000;
constexpr auto kSwitch = PeerRoute::through_switch;
constexpr auto kBridge = PeerRoute::host_bridge;
constexpr auto kNone = PeerRoute::none;

constexpr auto kCases = std::to_array<Case>({
    {"Switch", kSwitch, false, kBus, {}},
    {"SwitchBypassesIommu", kSwitch, true, kBus, {}},
    {"SwitchIova", kSwitch, true, kIova, {}},
    {"SwitchBeyondBar", kSwitch, true, kPeerBar + kPeerSize, Counter::stray_dma},
    {"SwitchPrivateAddress", kSwitch, false, kDevicePrivate, Counter::stray_dma},
    {"Bridge", kBridge, false, kBus, {}},
    {"BridgeIova", kBridge, true, kIova, {}},
    {"BridgeBusAddressBehindIommu", kBridge, true, kBus, Counter::stray_dma},
    {"NoRoute", kNone, false, kBus, Counter::unrouted_peer_dma},
    {"NoRouteIova", kNone, true, kIova, Counter::unrouted_peer_dma},
    {"NoRouteBusAddressBehindIommu", kNone, true, kBus, Counter::stray_dma},
});

class Routes : public testing::TestWithParam<Case> {};

TEST_P(Routes, WriteThenRead) {
  const Case& test = GetParam();
  Routed c(test.route, test.iommu);
  const Segment page = c.page_at(test.address);
  ASSERT_EQ(c.write(page, c.source.at(0, 100)), kSuccess);
  EXPECT_EQ(same(c.peer_bytes(), c.source.memory.first(100)), !test.loss);
  EXPECT_EQ(c.read(c.target.at(0, 100), page), test.loss ? kRemoteOperation : kSuccess);
  EXPECT_EQ(same(c.target.memory.first(100), c.source.memory.first(100)), !test.loss);

  EXPECT_EQ(c.driver.count(Counter::payload_to_peer), test.loss ? 0 : 100);
  EXPECT_EQ(c.driver.count(Counter::payload_from_peer), test.loss ? 0 : 100);
  for (const Counter loss : {Counter::stray_dma, Counter::unrouted_peer_dma}) {
    EXPECT_EQ(c.driver.count(loss), test.loss == loss ? 2 : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Peer, Routes, testing::ValuesIn(kCases),
                         testing::PrintToStringParamName());

TEST(Iommu, DmaAfterAnUnmapIsStray) {
  Routed c(kBridge, true);
  const Segment page = c.page_at(kIova);
  ASSERT_EQ(c.read(c.target.at(0, 100), page), kSuccess);
  c.driver.card().fabric().unmap(kIova - 16 * kPageSize, 32 * kPageSize);
  c.write(page, c.source.at(0, 100));
  EXPECT_TRUE(is_zero(c.peer_bytes()));
  EXPECT_EQ(c.driver.count(Counter::stray_dma), 1);
}

TEST(Iommu, WriteToAReadOnlyMapIsStray) {
  Routed c(kBridge, true);
  ASSERT_TRUE(
      c.driver.card().fabric().map(kIova, kPageSize, c.driver.peer().fd(), kPageSize, false));
  c.write(c.page_at(kIova), c.source.at(0, 100));
  EXPECT_TRUE(is_zero(c.peer_bytes()));
  EXPECT_EQ(c.driver.count(Counter::stray_dma), 1);
}

TEST(Injection, DropsPeerWritesButNotReads) {
  Routed c(kSwitch, false);
  const Segment page = c.page_at(kBus);
  c.driver.write_register(Register::inject, kDropPeerWrites);
  EXPECT_EQ(c.write(page, c.source.at(0, 100)), kSuccess);
  EXPECT_TRUE(is_zero(c.peer_bytes()));
  EXPECT_EQ(c.read(c.target.at(0, 100), page), kSuccess);
  EXPECT_EQ(c.driver.count(Counter::injected_faults), 1);
}

TEST(Injection, FailsPeerReadsButNotWrites) {
  Routed c(kSwitch, false);
  const Segment page = c.page_at(kBus);
  c.driver.write_register(Register::inject, kFailPeerReads);
  EXPECT_EQ(c.write(page, c.source.at(0, 100)), kSuccess);
  EXPECT_EQ(c.write(c.target.all, page), kLocalProtection);
  EXPECT_EQ(c.driver.count(Counter::stray_dma), 0);
  EXPECT_EQ(c.driver.read_register(Register::first_counter), 100) << "payload_to_peer";
}

}  // namespace
}  // namespace mlx5_model::test
