// SPDX-License-Identifier: GPL-2.0
// The parts of the library that need no device.
#include <hmm_p2p/endpoint.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/failure.hpp"
#include "support/mirrored_buffer.hpp"

#include <testgpu_uapi.h>

namespace hmm_p2p::test {
namespace {

TEST(Endpoint, SurvivesItsTextForm) {
  const endpoint sent{0xffffff, 77, 1024, 16, 0xbfff, {0xfe, 0x80, 0, 0, 0, 0, 0, 0, 1, 2, 3}};
  EXPECT_EQ(sent.to_string(), "ep1,16777215,77,1024,16,49151,fe80::102:300:0:0");
  EXPECT_EQ(endpoint::parse(sent.to_string()), sent);
}

TEST(Endpoint, NamesTheFieldThatIsMalformed) {
  using namespace std::string_view_literals;
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"", "version"},
      {"ep2,1,1,1024,16,1,::", "version"},
      {"ep1,16777216,1,1024,16,1,::", "queue pair number"},
      {"ep1,1,-1,1024,16,1,::", "sequence number"},
      {"ep1,1,1,1000,16,1,::", "MTU"},
      {"ep1,1,1,128,16,1,::", "MTU"},
      {"ep1,1,1,1024,16x,1,::", "read depth"},
      {"ep1,1,1,1024,16", "LID"},
      {"ep1,1,1,1024,16,1,::,more", "GID"},
      {"ep1,1,1,1024,16,1,::\0more"sv, "GID"},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with([&] { (void)endpoint::parse(each.first); }, EINVAL, each.second))
        << each.first;
  }
}

TEST(Pattern, MatchesTheDriversAndStopsAtTheEnd) {
  std::vector<std::byte> bytes(30);
  fill_pattern(byte_span(bytes).first(29), 5);
  for (std::size_t i = 0; i < 29; ++i) EXPECT_EQ(bytes[i], std::byte{testgpu_pattern(5, i)}) << i;
  EXPECT_EQ(bytes.back(), std::byte{0});
}

TEST(Checksum, WeighsEachByteByItsPlace) {
  const std::vector bytes{std::byte{0}, std::byte{255}, std::byte{9}};
  EXPECT_EQ(checksum(bytes), 1U * 1 + 2 * 256 + 3 * 10);
}

TEST(Buffer, IsAlignedForHugeFoliosAndMoves) {
  buffer first = allocate_system(100);
  EXPECT_EQ(address_of(first.bytes()) % huge_page_size, 0U);
  first.bytes().back() = std::byte{1};

  const buffer second = std::exchange(first, {});
  EXPECT_TRUE(first.bytes().empty());
  EXPECT_EQ(second.bytes()[99], std::byte{1});
}

TEST(Buffer, RefusesImpossibleSizes) {
  EXPECT_TRUE(fails_with([] { (void)allocate_system(0); }, EINVAL, "0 bytes"));
  EXPECT_TRUE(fails_with([] { (void)allocate_system(SIZE_MAX); }, ENOMEM, "allocate"));
}

TEST(Buffer, WholePagesLeavesOutPartialOnes) {
  const buffer memory = allocate_system(4 * page_size());
  const byte_span inner = whole_pages(memory.bytes().subspan(1, 3 * page_size()));
  EXPECT_EQ(inner.data(), memory.data() + page_size());
  EXPECT_EQ(inner.size(), 2 * page_size());
  EXPECT_TRUE(whole_pages(memory.bytes().subspan(1, page_size())).empty());
}

TEST(Pagemap, TellsRamFromAbsentPages) {
  const buffer memory = allocate_system(4 * page_size(), folio_size::small);
  memory.bytes()[page_size()] = std::byte{1};

  EXPECT_EQ(residency_of(memory.bytes()), (residency{.absent = 3, .ram = 1}));
  EXPECT_EQ(locate_pages(memory.bytes().subspan(page_size() - 1, 2)),
            (std::vector{page_location::absent, page_location::ram}));
}

TEST(MirroredBuffer, FindsOneWrongByte) {
  mirrored_buffer memory(allocate_system(100));
  memory.fill_with_cpu();
  memory.verify_with_cpu(memory.bytes());

  memory.bytes()[99] ^= std::byte{1};
  EXPECT_TRUE(fails_with([&] { memory.verify_with_cpu(memory.bytes()); }, EILSEQ, "byte 0x63"));
}

}  // namespace
}  // namespace hmm_p2p::test
