// SPDX-License-Identifier: GPL-2.0
// The layouts are those of amdgpu's *_sdma_pkt_open.h.
#include "../sdma_packets.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace hmm_p2p::kfd {
namespace {

using dword_list = std::vector<std::uint32_t>;

constexpr fence some_fence{0x7f12'3456'7000, 42};
constexpr transfer_request some_transfer{.to = 0x7fff'0000'0001, .from = 0x1'0000'2003, .size = 5};

TEST(SdmaPackets, ACopyHasItsSizeLessOneThenItsSourceThenItsDestination) {
  const dword_list dwords = encode_submission(90010, std::vector{some_transfer}, some_fence);
  EXPECT_EQ(dword_list(dwords.begin(), dwords.begin() + 7),
            (dword_list{1, 4, 0, 0x2003, 1, 1, 0x7fff}));
}

TEST(SdmaPackets, TheFenceComesLastAndNopsFillTheGap) {
  for (const std::size_t count : {std::size_t{1}, std::size_t{8}, std::size_t{9}, std::size_t{36},
                                  copy_engine::most_transfers}) {
    const dword_list dwords =
        encode_submission(90010, std::vector(count, some_transfer), some_fence);
    ASSERT_EQ(dwords.size(), (7 * count + 4 + 63) / 64 * 64);
    EXPECT_EQ(dword_list(dwords.end() - 4, dwords.end()), (dword_list{5, 0x3456'7000, 0x7f12, 42}));
    EXPECT_TRUE(std::all_of(dwords.begin() + 7 * count, dwords.end() - 4, std::logical_not()));
  }
}

TEST(SdmaPackets, ARadeonsFenceBypassesItsCaches) {
  const auto fence_header = [](unsigned gfx_version) {
    return encode_submission(gfx_version, std::vector{some_transfer}, some_fence).end()[-4];
  };
  EXPECT_EQ(fence_header(90500), 5U);
  for (const unsigned version : {100100, 100300, 110000, 120001}) {
    EXPECT_EQ(fence_header(version), 0x3'0005U) << version;
  }
}

TEST(SdmaPackets, ARadeonEmptiesItsCacheBeforeACopyAndWritesItBackAfter) {
  const dword_list dwords = encode_submission(100300, std::vector{some_transfer}, some_fence);
  ASSERT_EQ(dwords.size(), 64U);
  EXPECT_EQ(dword_list(dwords.begin(), dwords.begin() + 6),
            (dword_list{0x111, 0, 0xc000'0000, 0, 0, 1}));
  EXPECT_EQ(dword_list(dwords.begin() + 12, dwords.begin() + 17),
            (dword_list{0x111, 0, 0x8000'0000, 0, 0}));
}

TEST(SdmaRing, PacketsWrapAndThePointerDoesNot) {
  dword_list ring(4);
  constexpr std::uint64_t late = (std::uint64_t{1} << 32) - 4;
  EXPECT_EQ(append_to_ring(ring, late, dword_list{7, 8, 9}), late + 12);
  EXPECT_EQ(ring, (dword_list{8, 9, 0, 7}));
}

}  // namespace
}  // namespace hmm_p2p::kfd
