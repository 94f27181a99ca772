// SPDX-License-Identifier: GPL-2.0
// Each way in which amdkfd moves pages, under the NIC's traffic. A stale mapping looks right to the
// NIC, so the GPU or the CPU has the last look.
#include "rig.hpp"

#include <algorithm>

namespace hmm_p2p::test {
namespace {

using Movement = VerbsTestWith<region_kind>;

TEST_P(Movement, APrefetchOfResidentPagesMovesNone) {
  arena memory = arena_on(*gpu_);
  background_traffic load(memory, GetParam());
  const activity seen = measure([&] {
    for (int i = 0; i < 3; ++i) {
      gpu_->migrate(memory.bytes());
      EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
    }
    load.stop();
  });
  EXPECT_EQ(seen.gpu.to_ram, 0U);
  EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes()));
  expect_right_bytes(memory);
}

TEST_P(Movement, ACpuFaultTakesOneGranule) {
  arena memory = arena_on(*gpu_);
  background_traffic load(memory, GetParam());
  const byte_span first = memory.bytes().first(huge_page_size);
  const byte_span second = memory.bytes().last(huge_page_size);
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

  memory.verify_with_cpu(memory.cells().front().cpu_word);
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
  load.stop();
  EXPECT_EQ(residency_of(first), all_in_ram(first));
  EXPECT_EQ(residency_of(second), all_on_gpu(second));
  expect_right_bytes(memory);
}

TEST_P(Movement, PressureEvictsPagesThatTheNicUses) {
  arena memory = arena_on(*gpu_);
  background_traffic load(memory, GetParam());
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

  overfill_vram(*gpu_);
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
  EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);

  gpu_->migrate(memory.bytes());
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
  load.stop();
  expect_right_bytes(memory);
}

TEST_P(Movement, PressureEvictsReallocatedPages) {
  arena memory = arena_on(*gpu_);
  remap(memory.bytes());
  background_traffic load(memory, GetParam());
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

  overfill_vram(*gpu_);
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
  EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);
  load.stop();
  memory.verify_with_cpu(memory.bytes());
}

TEST_P(Movement, PressureEvictsThePagesOfAnExitedParent) {
  const auto use = [](arena& memory) {
    background_traffic load(memory, GetParam());
    EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

    overfill_vram(*open_gpu(first_gpu()));
    EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
    EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);
    load.stop();
    memory.verify_with_cpu(memory.bytes());
  };
  EXPECT_TRUE(as_heir(gpu_files::kept, use));
  EXPECT_TRUE(as_heir(gpu_files::closed, use));
}

INSTANTIATE_TEST_SUITE_P(, Movement, each_region_kind, testing::PrintToStringParamName());

// These need no NIC, and fail on a stock kernel.
using LostRange = VerbsTest;

TEST_F(LostRange, TheCpuReadsReallocatedPages) {
  EXPECT_TRUE(child_process([] {
                arena memory = arena_on(*open_gpu(first_gpu()));
                remap(memory.bytes());
                memory.verify_with_cpu(memory.bytes());
                return true;
              }).succeeded());
}

TEST_F(LostRange, TheCpuReadsThePagesOfAnExitedParent) {
  for (const gpu_files files : {gpu_files::kept, gpu_files::closed}) {
    EXPECT_TRUE(as_heir(files, [](arena& memory) { memory.verify_with_cpu(memory.bytes()); }));
  }
}

TEST_F(LostRange, TheGpuReadsReallocatedPages) {
  arena memory = arena_on(*gpu_);
  remap(memory.bytes());
  expect_right_bytes(memory);
}

// An eviction of one page splits the driver's range in three.
using Split = VerbsTest;

TEST_F(Split, InsideOneHugeEntryLeavesTheRestMapped) {
  arena memory = arena_on(*gpu_);
  gpu_->evict(memory.bytes().subspan(37 * page, page));
  expect_right_bytes(memory);
}

// The driver restores its mappings a timer tick after an invalidation, so some rounds miss.
TEST_F(Split, KeepsAnInvalidationThatIsPending) {
  for (int round = 0; round < 10; ++round) {
    mirrored_buffer memory(allocate_system(8 * page, folio_size::small));
    place(memory, *gpu_);
    const byte_span hole = memory.bytes().first(page);
    std::ranges::fill(memory.expected(hole), std::byte{});
    discard(hole);
    gpu_->evict(memory.bytes().last(page));
    expect_right_bytes(memory);
  }
}

using Hole = VerbsTest;

TEST_F(Hole, ComesBackAsZeroesAndLeavesItsNeighbours) {
  arena memory = arena_on(*gpu_);
  const byte_span hole = memory.bytes().subspan(page, page);
  discard(hole);
  std::ranges::fill(memory.expected(hole), std::byte{});

  gpu_->migrate(memory.bytes());
  expect_right_bytes(memory);
  EXPECT_GE(residency_of(memory.bytes()).device, memory.bytes().size() / page - 1);
}

// Needs HMM_P2P_KFD_XNACK=1.
using RetryFaults = VerbsTest;

TEST_F(RetryFaults, BringPagesToTheGpuUnderTraffic) {
  arena memory(2 * huge_page_size, 32, folio_size::huge);
  background_traffic load(memory);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);
    EXPECT_GT(measure([&] { gpu_->touch(memory.bytes()); }).gpu.gpu_faults, 0U);
    EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
    gpu_->evict(memory.bytes());
  }
  gpu_->touch(memory.bytes());
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
  load.stop();
  expect_right_bytes(memory);
}

// Needs amdgpu.vis_vramlimit.
using SmallBar = VerbsTest;

TEST_F(SmallBar, PagesMigrateAndTheRegionSaysWhy) {
  registered_buffer source = pinned_buffer(4 * page);
  registered_buffer target = gpu_buffer(4 * page);

  EXPECT_EQ(transfer(operation::write, source.all(), target.all()).nic.peer_bytes(), 0U);
  EXPECT_EQ(residency_of(target.bytes()), all_in_ram(target.bytes()));
  EXPECT_GT(region_statistic(*target.region, "migrated_no_alias"), 0U);
  expect_right_bytes(target);
}

}  // namespace
}  // namespace hmm_p2p::test
