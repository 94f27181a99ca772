// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/pattern.hpp>

#include "../src/page_runs.hpp"
#include "memcpy_gpu.hpp"
#include "support/failure.hpp"

#include <sys/mman.h>

namespace hmm_p2p::test {
namespace {

/// Three pieces for the engine, with both ends unaligned.
class CopyEngineGpu : public testing::Test {
 protected:
  CopyEngineGpu() { fill_pattern(expected_, 7); }

  [[nodiscard]] bool holds_the_pattern(const_byte_span bytes) const {
    return std::memcmp(bytes.data(), expected_.data(), expected_.size()) == 0;
  }

  memcpy_gpu gpu_;
  const buffer memory_ = allocate_system(3 * huge_page_size);
  const byte_span part_ = memory_.bytes().subspan(3, 2 * huge_page_size + 4099);
  std::vector<std::byte> expected_ = std::vector<std::byte>(part_.size());
};

TEST_F(CopyEngineGpu, FillContinuesThePatternFromPieceToPiece) {
  gpu_.fill(part_, 7);
  EXPECT_TRUE(holds_the_pattern(part_));
  EXPECT_EQ(part_.data()[-1], std::byte{0});
  EXPECT_EQ(part_.data()[part_.size()], std::byte{0});
}

TEST_F(CopyEngineGpu, ChecksumWeighsBytesByTheirPlaceInTheWhole) {
  fill_pattern(part_, 7);
  EXPECT_EQ(gpu_.checksum(part_), checksum(expected_));
}

TEST_F(CopyEngineGpu, HostMemoryGoesThroughTheBounceBufferUnlessTheEngineReachesIt) {
  for (const bool direct : {false, true}) {
    const auto memory = std::make_shared<buffer>(allocate_system(part_.size()));
    const buffer listed =
        direct ? gpu_.fixed.adopt(memory, part_.size(), fixed_memory::ram) : buffer();
    const byte_span host = memory->bytes();
    const std::uint64_t last_piece = address_of(host) + 2 * huge_page_size;
    std::memset(part_.data(), 0, part_.size());
    fill_pattern(host, 7);
    gpu_.write(part_, host);
    EXPECT_EQ(gpu_.transfers.back().from == last_piece, direct);
    std::memset(host.data(), 0, host.size());
    gpu_.read(host, part_);
    EXPECT_EQ(gpu_.transfers.back().to == last_piece, direct);
    EXPECT_TRUE(holds_the_pattern(host));
  }
  for (const const_byte_span each : gpu_.prepared) EXPECT_EQ(each.data(), part_.data());
}

TEST_F(CopyEngineGpu, CopyPreparesBothSides) {
  gpu_.copy(part_, expected_);
  EXPECT_TRUE(holds_the_pattern(part_));
  ASSERT_EQ(gpu_.prepared.size(), 2U);
  EXPECT_EQ(gpu_.prepared[1].data(), expected_.data());
}

TEST_F(CopyEngineGpu, TouchLoadsFromEachPageOnce) {
  gpu_.touch(part_);
  ASSERT_EQ(gpu_.transfers.size(), (3 + part_.size() + page_size() - 1) / page_size());
  for (std::size_t page = 0; page < gpu_.transfers.size(); ++page) {
    ASSERT_EQ(gpu_.transfers[page].from, address_of(memory_.bytes()) + page * page_size());
  }
}

TEST_F(CopyEngineGpu, TheEngineIsNeverSentToAHole) {
  ASSERT_EQ(::munmap(memory_.data() + huge_page_size, page_size()), 0);
  EXPECT_TRUE(fails_with([&] { gpu_.touch(part_); }, EFAULT, "read memory"));
  EXPECT_TRUE(gpu_.transfers.empty());
}

TEST_F(CopyEngineGpu, AForkedChildIsToldToOpenItsOwn) {
  const auto refused = [&] { return fails_with([&] { gpu_.touch(part_); }, EBADF, "parent"); };
  EXPECT_EXIT(::_exit(refused() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(PageRuns, AreWholePagesAndLeaveOutThoseOnADevice) {
  using enum page_location;
  const buffer memory = allocate_system(6 * page_size());
  const auto runs = runs_off_device(memory.bytes().subspan(9, 5 * page_size()),
                                    std::vector{ram, absent, device, device, other, device});
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].data(), memory.data());
  EXPECT_EQ(runs[0].size(), 2 * page_size());
  EXPECT_EQ(runs[1].data(), memory.data() + 4 * page_size());
  EXPECT_EQ(runs[1].size(), page_size());
}

TEST(RangeTable, KnowsABufferUntilItIsReleased) {
  range_table table;
  auto memory = std::make_shared<buffer>(allocate_system(100));
  const std::weak_ptr alive = memory;
  buffer listed = table.adopt(std::move(memory), 100, fixed_memory::vram);
  const const_byte_span bytes = listed.bytes();
  EXPECT_EQ(table.find(bytes), fixed_memory::vram);
  EXPECT_EQ(table.find(bytes.last(1)), fixed_memory::vram);
  EXPECT_FALSE(table.find({bytes.data(), 101}));
  EXPECT_FALSE(table.find({bytes.data() - 1, 2}));

  listed = {};
  EXPECT_FALSE(table.find(bytes));
  EXPECT_TRUE(alive.expired());
}

}  // namespace
}  // namespace hmm_p2p::test
