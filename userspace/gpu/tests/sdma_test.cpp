// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include "tests/driver.hpp"

namespace amdgpu_model::test {
namespace {

constexpr u64 vram_scratch = vram_gpu_address + scratch;

struct Sdma : testing::Test, driver {
  static u64 gart_entry(u64 address) {
    return vram_gpu_address + gart_table + address / kPageSize * sizeof(u64);
  }
};

TEST_F(Sdma, RunsAroundItsRing) {
  for (u32 i = 1; i <= 400; ++i) {
    submit(kernel, {sdma::write(scratch, i, ~i)});
    ASSERT_EQ(in_ram<u64>(scratch), join(i, ~i));
  }
  EXPECT_EQ(reported(kernel), 400 * 6 * sizeof(u32));
}

TEST_F(Sdma, MigratesThroughAWindowThatItMapsItself) {
  in_ram(gart_size + kPageSize - 4) = 1;
  in_ram(gart_size + kPageSize) = 2;
  submit(kernel, {sdma::entries(gart_entry(scratch), pte_ram, gart_size, 2),
                  sdma::copy(vram_scratch, scratch + kPageSize - 4, 8)});
  EXPECT_EQ(in_vram<u64>(scratch), join(1, 2));
  EXPECT_EQ(gpu.counts().copied_to_vram, 8);
  EXPECT_EQ(gpu.counts().user_bytes_in_vram, 0);
}

TEST_F(Sdma, FillsBytesAndDwords) {
  submit(kernel, {sdma::fill(vram_scratch, 0x11223344, 2 * kPageSize),
                  sdma::fill(vram_scratch + 1, 0x55aa, 2, false)});
  EXPECT_EQ(in_vram(scratch), 0x11aaaa44);
  EXPECT_EQ(in_vram(scratch + 2 * kPageSize - 4), 0x11223344);
  EXPECT_EQ(in_vram(scratch + 2 * kPageSize), 0);
}

TEST_F(Sdma, ReturnsFromAnIndirectBufferAndInterrupts) {
  const UniqueFd event(::eventfd(0, EFD_NONBLOCK));
  gpu.interrupts().connect(0, UniqueFd(::dup(event.get())));
  std::ranges::copy(sdma::fence(vram_scratch, 1), &in_ram(scratch));
  submit(kernel, {sdma::indirect(scratch, 8), sdma::trap(0)});
  EXPECT_EQ(in_vram(scratch), 1);
  const auto entries = take_interrupts();
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0][0], 9 | 224 << 8);
  eventfd_t raised = 0;
  EXPECT_EQ(::eventfd_read(event.get(), &raised), 0);
}

TEST_F(Sdma, InterruptsHaveGrowingTimestampsAndNeverOverwrite) {
  submit(kernel, std::vector(130, sdma::trap(0)));
  const auto entries = take_interrupts();
  ASSERT_EQ(entries.size(), 127);
  EXPECT_LT(join(entries[0][1], entries[0][2]), join(entries[1][1], entries[1][2]));
  EXPECT_EQ(gpu.counts().lost_interrupts, 3);
  submit(kernel, {sdma::trap(0)});
  EXPECT_EQ(take_interrupts().size(), 1);
}

TEST_F(Sdma, PollHoldsUpOnlyItsOwnQueue) {
  map(scratch, scratch | pte_ram);
  submit(kernel, {sdma::poll(scratch, 5), sdma::fence(scratch + 4, 1)});
  EXPECT_EQ(in_ram(scratch + 4), 0);
  submit(user, {sdma::fence(scratch, 5)});
  run(poll_interval);
  EXPECT_EQ(in_ram(scratch + 4), 1);
}

TEST_F(Sdma, HaltedEngineWaits) {
  write(reg::sdma_engines[1] + reg::sdma_f32_cntl, 1);
  submit(kernel, {sdma::write_register(0xc040, 1)});
  EXPECT_EQ(read(0xc040), 0);
  write(reg::sdma_engines[1] + reg::sdma_f32_cntl, 0);
  run();
  EXPECT_EQ(read(0xc040), 1);
}

TEST_F(Sdma, CountsStrayDma) {
  submit(kernel, {sdma::entries(gart_entry(scratch), pte_ram, ram_size, 1),
                  sdma::entries(gart_entry(scratch + kPageSize), pte_vram, vram_size, 1),
                  sdma::fence(scratch, 1), sdma::copy(vram_scratch, scratch + kPageSize, 4)});
  EXPECT_EQ(gpu.fabric().counters().stray, 2);
  EXPECT_EQ(in_vram(scratch), ~0U);
}

TEST_F(Sdma, KernelFaultIsFatal) {
  submit(kernel, {sdma::fence(gart_size, 1), sdma::fence(scratch, 1)});
  EXPECT_EQ(gpu.counts().fatal_faults, 1);
  EXPECT_EQ(in_ram(scratch), 0);
  EXPECT_EQ(gpu.next_run(), kNever);
}

TEST(SdmaPacket, StopsItsQueueIfItIsBad) {
  for (const dwords& bad :
       {dwords{0xff}, dwords{0x401, 0, 0, 0, 0, 0, 0}, dwords{5, 0}, sdma::fill(scratch + 1, 0, 4),
        sdma::indirect(scratch, 6), dwords(driver::ring_dwords + 1)}) {
    driver host;
    std::ranges::copy(sdma::indirect(scratch, 6), &host.in_ram(scratch));
    host.submit(host.kernel, {bad});
    EXPECT_EQ(host.gpu.counts().bad_packets, 1) << bad[0];
    EXPECT_EQ(host.reported(host.kernel), 0);
    EXPECT_EQ(host.gpu.next_run(), kNever);
  }
}

}  // namespace
}  // namespace amdgpu_model::test
