// SPDX-License-Identifier: GPL-2.0
#include "stream/ip_fragment.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::stream {
namespace {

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
