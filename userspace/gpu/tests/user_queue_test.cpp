// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include "tests/driver.hpp"

namespace amdgpu_model::test {
namespace {

constexpr u64 heap = 0x7f12'4000'0000;
constexpr u64 huge_page = 2 << 20;
constexpr u32 retry_flag = 0x80;
constexpr u32 write_flag = 0x20;

struct UserQueue : testing::Test, driver {
  std::array<u32, 8> only_fault() {
    const auto entries = take_interrupts();
    EXPECT_EQ(entries.size(), 1);
    return entries.at(0);
  }
};

TEST_F(UserQueue, FollowsLeavesOfEverySize) {
  constexpr u64 giant = heap + (1 << 30);
  map(heap, scratch | pte_ram);
  map(heap + huge_page, huge_page | pte_vram, 1);
  map(giant, pte_vram, 2);
  submit(user, {sdma::fill(heap + 8, 1, 4), sdma::fill(heap + huge_page + 0x5008, 2, 4),
                sdma::copy(giant + 3 * huge_page, heap + 8, 4)});
  EXPECT_EQ(in_ram(scratch + 8), 1);
  EXPECT_EQ(in_vram(huge_page + 0x5008), 2);
  EXPECT_EQ(in_vram(3 * huge_page), 1);
  EXPECT_EQ(gpu.counts().user_bytes_in_ram, 8);
  EXPECT_EQ(gpu.counts().user_bytes_in_vram, 8);
}

TEST_F(UserQueue, GoesOnFromThePageThatFaulted) {
  map(heap, scratch | pte_ram);
  submit(user, {sdma::fill(heap, 1, 2 * kPageSize)});
  const auto fault = only_fault();
  EXPECT_EQ(fault[0], 0x12 | user_vmid << 24);
  EXPECT_EQ(fault[3], user_pasid);
  EXPECT_EQ(join(fault[4], fault[5] & 0xf) << 12, heap + kPageSize);
  EXPECT_EQ(fault[5] & ~0xfU, retry_flag | write_flag);

  in_ram(scratch) = 2;
  map(heap + kPageSize, scratch | pte_vram);
  answer_fault(fault[6] + 1);
  run();
  EXPECT_EQ(in_vram(scratch), 0);
  answer_fault(fault[6]);
  run();
  EXPECT_EQ(in_vram(scratch), 1);
  EXPECT_EQ(in_ram(scratch), 2);
}

TEST_F(UserQueue, AsksAgainIfAFaultIsDroppedOrLost) {
  submit(user, {sdma::fence(heap, 1)});
  answer_fault(only_fault()[6]);
  run();
  EXPECT_EQ(gpu.counts().retry_faults, 2);
  run(sdma_queue::fault_patience);
  EXPECT_EQ(gpu.counts().retry_faults, 3);
}

TEST_F(UserQueue, FaultsOnWritingAReadOnlyPage) {
  map(heap, scratch | (pte_ram & ~pte_writable));
  submit(user, {sdma::copy(heap + 4, heap, 4)});
  EXPECT_NE(only_fault()[5] & write_flag, 0);
}

TEST_F(UserQueue, StopsAtARefusal) {
  map(heap, pte_refused);
  submit(user, {sdma::fence(heap, 1)});
  const auto fault = only_fault();
  EXPECT_EQ(fault[5] & retry_flag, 0);
  answer_fault(fault[6]);
  EXPECT_EQ(gpu.next_run(), kNever);
}

TEST_F(UserQueue, CannotUseTheKernelsAddressesOrRegisters) {
  submit(user, {sdma::fence(vram_gpu_address + scratch, 1)});
  EXPECT_EQ(gpu.counts().retry_faults, 1);

  static_cast<void>(unload(user));
  load(user, user.written * sizeof(u32));
  map(heap, scratch | pte_ram);
  std::ranges::copy(sdma::write_register(0xc040, 1), &in_ram(scratch));
  submit(user, {sdma::indirect(heap, 3, kernel_vmid)});
  EXPECT_EQ(gpu.counts().bad_packets, 1);
  EXPECT_EQ(read(0xc040), 0);
}

TEST_F(UserQueue, FinishesItsPacketWhenUnloadedAndThenRests) {
  map(heap, huge_page | pte_vram, 1);
  post(user, {sdma::fill(heap, 1, huge_page), sdma::fence(heap, 2)});
  run({}, 1);
  EXPECT_EQ(in_vram(2 * huge_page - 4), 0);
  const u64 read_pointer = unload(user);
  EXPECT_EQ(in_vram(2 * huge_page - 4), 1);
  run();
  EXPECT_EQ(in_vram(huge_page), 1);
  load(user, read_pointer);
  run();
  EXPECT_EQ(in_vram(huge_page), 2);
}

TEST_F(UserQueue, CanBeUnloadedInAFault) {
  map(heap, scratch | pte_ram);
  submit(user, {sdma::fill(heap, 1, 2 * kPageSize)});
  EXPECT_EQ(unload(user), 0);
  EXPECT_NE(read(user.registers + reg::sdma_context_status), 0);
  EXPECT_EQ(gpu.next_run(), kNever);
}

}  // namespace
}  // namespace amdgpu_model::test
