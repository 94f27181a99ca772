// SPDX-License-Identifier: GPL-2.0
#include "tests/connection.hpp"
#include "tests/ethernet_driver.hpp"

namespace mlx5_model::test {
namespace {

class Ethernet : public testing::Test {
 protected:
  [[nodiscard]] Settings settings() const {
    Settings settings;
    settings.capture = capture.path();
    return settings;
  }

  void post_receives(u32 count, u32 size = 1000) {
    for (u32 i = 0; i < count; ++i) driver.post_receive(queue.receives, {ring.at(1000 * i, size)});
  }

  std::vector<std::vector<u8>> frames{udp_frame(7, 1), udp_frame(8, 2), udp_frame(7, 3, 900)};
  MemoryFile capture{pcap_of(frames)};
  Driver driver{settings()};
  RawQueue queue{driver};
  Region ring = driver.create_region(1);
};

TEST_F(Ethernet, MatchingPacketsArriveAtTheRecordedPace) {
  post_receives(3);
  driver.run(1s);
  EXPECT_TRUE(driver.is_idle());

  ASSERT_EQ(queue.add_rule(7).status, CommandStatus::ok);
  driver.run(1999us);
  EXPECT_EQ(driver.poll(queue.cq).value().size(), frames[0].size());
  EXPECT_FALSE(driver.poll(queue.cq));
  driver.run(1us);
  EXPECT_EQ(driver.poll(queue.cq).value().size(), frames[2].size());
  EXPECT_TRUE(same(ring.memory.first(frames[0].size()), frames[0]));
  EXPECT_TRUE(same(ring.memory.subspan(1000, frames[2].size()), frames[2]));
  EXPECT_TRUE(driver.is_idle());
}

TEST_F(Ethernet, LossIsCountedAndANewRuleReplays) {
  queue.add_rule(7);
  driver.run(1s);
  EXPECT_EQ(queue.out_of_buffer(), 2);
  EXPECT_EQ(driver.count(Counter::dropped_datagrams), 2);

  queue.delete_rule();
  post_receives(1);
  queue.add_rule(8);
  driver.run(1s);
  EXPECT_TRUE(same(ring.memory.first(frames[1].size()), frames[1]));
}

TEST_F(Ethernet, ShortReceiveFailsTheQueue) {
  post_receives(2, 10);
  queue.add_rule(7);
  driver.run(1s);
  EXPECT_EQ(driver.poll(queue.cq).value().syndrome(), kLocalLength);
  EXPECT_EQ(driver.poll(queue.cq).value().syndrome(), kFlushed);
  EXPECT_TRUE(is_zero(ring.memory));
}

TEST_F(Ethernet, AReceiveMayRunPastItsKeyIfThePacketDoesNot) {
  const auto size = static_cast<u32>(frames[1].size());
  driver.post_receive(queue.receives, {ring.at(ring.all.size - size, 1000)});
  queue.add_rule(8);
  driver.run(1s);
  EXPECT_EQ(driver.poll(queue.cq).value().syndrome(), kSuccess);
  EXPECT_TRUE(same(ring.memory.last(size), frames[1]));
}

}  // namespace
}  // namespace mlx5_model::test
