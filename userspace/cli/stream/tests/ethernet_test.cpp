// SPDX-License-Identifier: GPL-2.0
#include "stream/ip_fragment.hpp"
#include "stream/packet_slots.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace hmm_p2p::stream {
namespace {

TEST(PacketSlots, NoReceiveCoversAnEarlierPacketThatMayStillWait) {
  for (const std::uint32_t count : {1U, 2U, 50U}) {
    for (const std::size_t size : {1024U, 9216U, 65'536U}) {
      packet_slots slots(count, size);
      ASSERT_GE(slots.cells_per_receive() * size, packet_slots::longest_packet);
      std::deque<std::size_t> waiting;
      for (std::size_t receive = 0; receive < 3 * slots.cells(); ++receive) {
        if (waiting.size() == count) waiting.pop_front();
        const std::size_t first = slots.next_cell();
        const std::size_t end = first + slots.cells_per_receive();
        ASSERT_LE(end, slots.cells());
        for (const std::size_t cell : waiting) ASSERT_TRUE(cell < first || cell >= end);
        waiting.push_back(first);
      }
    }
  }
}

TEST(IpFragments, AreSeenBehindVlanTags) {
  const auto frame = [](std::initializer_list<unsigned> types, unsigned flags) {
    frame_start bytes{};
    std::size_t at = 12;
    for (const unsigned type : types) {
      bytes.at(at) = static_cast<std::byte>(type >> 8);
      bytes.at(at + 1) = static_cast<std::byte>(type);
      at += 4;
    }
    bytes.at(at + 4) = static_cast<std::byte>(flags);
    return bytes;
  };
  EXPECT_TRUE(has_more_fragments(frame({0x0800}, 0x20)));
  EXPECT_TRUE(has_more_fragments(frame({0x8100, 0x0800}, 0x20)));
  EXPECT_TRUE(has_more_fragments(frame({0x88a8, 0x8100, 0x0800}, 0x20)));
  EXPECT_FALSE(has_more_fragments(frame({0x0800}, 0x40)));
  EXPECT_FALSE(has_more_fragments(frame({0x86dd}, 0x20)));
}

}  // namespace
}  // namespace hmm_p2p::stream
