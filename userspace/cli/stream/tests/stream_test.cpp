// SPDX-License-Identifier: GPL-2.0
#include "stream/assembler.hpp"
#include "stream/frame_source.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>

#include <gtest/gtest.h>

#include <array>
#include <set>

namespace hmm_p2p::stream {
namespace {

// Frames of 250 bytes in packets of 100, 100 and 50, and a ring of four slots.
class Assembler : public testing::Test, frame_handler {
 protected:
  void deliver(std::uint64_t frame, std::uint32_t offset, std::size_t size,
               std::uint32_t frame_size = 250) {
    const std::size_t cell = delivered_++;
    frames.take({{.frame = frame, .frame_size = frame_size, .offset = offset},
                 cell,
                 std::span(cells_).subspan(cell * 100, size)});
  }
  void deliver_whole(std::uint64_t frame) {
    deliver(frame, 0, 100);
    deliver(frame, 100, 100);
    deliver(frame, 200, 50);
  }

  assembler frames{{.frame_size = 250, .payload_size = 100}, 4, *this};
  std::string fates;  // "1:345 " is frame 1 in cells 3, 4 and 5
  std::string released;

 private:
  void arrived(const packet_header& frame, std::span<const const_byte_span> payloads) override {
    fates += std::to_string(frame.frame) + ":";
    for (const auto payload : payloads) {
      fates += std::to_string((payload.data() - cells_.data()) / 100);
    }
    fates += " ";
  }
  void lost(std::uint64_t frame) override { fates += std::to_string(frame) + ":lost "; }
  void release(std::size_t cell) override { released += std::to_string(cell); }

  std::array<std::byte, 1000> cells_{};
  std::size_t delivered_ = 0;
};

TEST_F(Assembler, HoldsCellsUntilTheFrameIsWhole) {
  deliver(0, 0, 100);
  deliver(0, 100, 100);
  EXPECT_EQ(fates + released, "");
  deliver(0, 200, 50);
  EXPECT_EQ(fates, "0:012 ");
  EXPECT_EQ(released, "012");
}

TEST_F(Assembler, ALaterFrameEndsTheWaitForEarlierOnes) {
  deliver(0, 0, 100);
  deliver_whole(2);
  EXPECT_EQ(fates, "0:lost 1:lost 2:123 ");
  EXPECT_EQ(released, "0123");
  EXPECT_EQ(frames.done(), 3U);
}

TEST_F(Assembler, OrdersPacketsByOffsetAndReleasesThemByArrival) {
  deliver(0, 200, 50);
  deliver(0, 0, 100);
  deliver(0, 100, 100);
  EXPECT_EQ(fates, "0:120 ");
  EXPECT_EQ(released, "012");
}

TEST_F(Assembler, ARepeatedPacketDoesNotStandInForAMissingOne) {
  deliver(0, 0, 100);
  deliver(0, 100, 100);
  deliver(0, 100, 100);
  frames.give_up_before(1);
  EXPECT_EQ(fates, "0:lost ");
  EXPECT_EQ(frames.discarded(), 1U);
}

TEST_F(Assembler, ALostFrameStaysLost) {
  frames.give_up_before(1);
  deliver_whole(0);
  EXPECT_EQ(fates, "0:lost ");
  EXPECT_EQ(frames.discarded(), 3U);
  EXPECT_EQ(released, "012");
}

TEST_F(Assembler, TakesAShortFrame) {
  deliver(0, 0, 7, 7);
  EXPECT_EQ(fates, "0:0 ");
}

TEST_F(Assembler, DiscardsMalformedPackets) {
  deliver(0, 0, 100);
  deliver(4, 0, 100);
  deliver(UINT64_MAX, 0, 100);
  deliver(0, 300, 100);
  deliver(0, 150, 100);
  deliver(0, 100, 99);
  deliver(0, 100, 100, 200);
  deliver(1, 0, 100, 251);
  deliver(1, 0, 0, 0);
  EXPECT_EQ(fates, "");
  EXPECT_EQ(frames.discarded(), 8U);
  EXPECT_EQ(released, "12345678");
}

TEST(PatternSource, FramesDifferAndCarryTheirChecksums) {
  const auto source = frame_source::pattern(1001);
  std::set<std::vector<std::byte>> seen;
  for (std::uint32_t i = 0; i <= most_slots; ++i) {
    const frame made = source->next().value();
    ASSERT_EQ(made.checksum, checksum(made.bytes));
    ASSERT_TRUE(seen.emplace(made.bytes.begin(), made.bytes.end()).second);
  }
}

TEST(Protocol, AnOfferSurvivesTheWire) {
  const offer sent{transport::ud, 16 << 20, {.qp_number = 7, .mtu = 1024}};
  const offer heard = offer::parse(sent.to_string());
  EXPECT_EQ(heard.kind, sent.kind);
  EXPECT_EQ(heard.frame_size, sent.frame_size);
  EXPECT_EQ(heard.sender, sent.sender);
}

TEST(Protocol, RejectsOtherText) {
  const std::string address = " " + endpoint{.mtu = 1024}.to_string();
  for (const char* start : {"", "GET / HTTP/1.1", "hmm-p2p-stream-2 rc 1", "hmm-p2p-stream-1 uc 1",
                            "hmm-p2p-stream-1 rc 0", "hmm-p2p-stream-1 rc 1073741825"}) {
    EXPECT_THROW((void)offer::parse(start + address), error) << start;
  }
  for (const char* line : {"sent", "sent 1 -1", "sent 1 2 3", "done 1 2"}) {
    EXPECT_THROW((void)sender_status::parse(line), error) << line;
  }
}

}  // namespace
}  // namespace hmm_p2p::stream
