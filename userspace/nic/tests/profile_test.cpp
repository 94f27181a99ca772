// SPDX-License-Identifier: GPL-2.0
#include "tests/connection.hpp"
#include "tests/fault_event.hpp"

namespace mlx5_model::test {
namespace {

Settings connectx_7() {
  Settings settings;
  settings.profile = Profile::connectx_7;
  settings.fault_scheme = FaultScheme::memory;
  return settings;
}

u16 device_id(const Settings& settings) {
  constexpr u32 kConfigRegion = 7;
  u16 id = 0;
  Driver(settings).card().read(kConfigRegion, 2, writable_bytes_of(id));
  return id;
}

TEST(Profiles, HaveTheirCardsIds) {
  EXPECT_EQ(device_id({}), 4119);
  EXPECT_EQ(device_id(connectx_7()), 4129);
}

TEST(ConnectX7, ReportsAPacketInTwoEventsWithWindowsOnBothSides) {
  Connection c({}, connectx_7());
  c.driver.set_present(c.target, 0b0001);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);

  const FaultEvent first = next_fault(c.driver);
  const FaultEvent last = next_fault(c.driver);
  EXPECT_FALSE(c.driver.next_event());
  EXPECT_EQ(first.field(32, 1), 0);
  EXPECT_EQ(last.field(32, 1), 0x80);
  EXPECT_EQ(first.token(), last.token());
  EXPECT_EQ(first.field(52, 8), c.target.all.address + kPageSize);
  EXPECT_EQ(last.field(52, 8), c.target.all.address + 2 * kPageSize);
  EXPECT_EQ(first.field(36, 2), 8);
  EXPECT_EQ(first.field(34, 2), 2 + 8);
  EXPECT_EQ(c.driver.count(Counter::page_faults), 1);
  EXPECT_EQ(c.driver.count(Counter::extra_fault_events), 1);

  c.driver.set_present(c.target, 0b1111);
  c.driver.resume(last.token() & low_bits(32));
  EXPECT_EQ(c.wait(), kPending) << "half a token is none";
  c.driver.resume(last.token());
  EXPECT_EQ(c.wait(), kSuccess);
  EXPECT_TRUE(same(c.target.memory, c.source.memory));
}

TEST(ConnectX7, OffersAllOfAReceiveButDemandsNothingPastItsKey) {
  Connection c({}, connectx_7());
  c.driver.set_present(c.target, 0b0111);
  c.driver.post_receive(c.responder.receives, {c.target.at(3 * kPageSize, 5 * kPageSize)});
  ASSERT_EQ(c.post(Wqe(Opcode::send).data(c.source.at(0, 100))), kPending);

  const FaultEvent fault = next_fault(c.driver);
  EXPECT_FALSE(c.driver.next_event());
  EXPECT_EQ(fault.field(52, 8), c.target.all.address + 3 * kPageSize);
  EXPECT_EQ(fault.field(44, 4), kPageSize);
  EXPECT_EQ(fault.field(34, 2), 4 + 8);
}

TEST(ConnectX7, NeverDemandsAPageThatIsPresent) {
  Connection c({}, connectx_7());
  c.driver.set_present(c.target, 0b1110);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
  EXPECT_EQ(next_fault(c.driver).field(32, 1), 0x80);
  EXPECT_FALSE(c.driver.next_event());
}

}  // namespace
}  // namespace mlx5_model::test
