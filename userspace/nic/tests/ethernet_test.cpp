// SPDX-License-Identifier: GPL-2.0
#include "ethernet/capture.hpp"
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

TEST(Captures, BadFilesNameTheCause) {
  const auto complains = [](const char* cause, const auto& damage) {
    std::vector<u8> bytes = pcap_of({udp_frame(7, 1)});
    damage(bytes);
    try {
      const Capture capture(MemoryFile(bytes).path());
    } catch (const std::runtime_error& error) {
      return std::string(error.what()).find(cause) != std::string::npos;
    }
    return false;
  };
  EXPECT_TRUE(complains("not a pcap file", [](auto& bytes) { bytes[0] = 0; }));
  EXPECT_TRUE(complains("pcapng", [](auto& bytes) { put(bytes, bytes_at(0, 4), 0x0a0d0d0a); }));
  EXPECT_TRUE(complains("link type 113", [](auto& bytes) { bytes[23] = 113; }));
  EXPECT_TRUE(complains("ends inside packet 1", [](auto& bytes) { bytes.pop_back(); }));
  EXPECT_TRUE(complains("ends inside packet 2", [](auto& bytes) { bytes.push_back(0); }));
  EXPECT_TRUE(complains("too long", [](auto& bytes) { bytes[32] = 0xff; }));
  EXPECT_TRUE(complains("in part", [](auto& bytes) { ++bytes[39]; }));
}

}  // namespace
}  // namespace mlx5_model::test
