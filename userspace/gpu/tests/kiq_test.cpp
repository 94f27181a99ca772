// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include "tests/driver.hpp"

namespace amdgpu_model::test {
namespace {

constexpr u32 scratch_register = 0xc040;

struct Kiq : testing::Test, driver {
  bool passes_ring_test() {
    write(scratch_register, 0);
    submit(kiq, {pm4(0x79, {0x40, 0xdeadbeef}), dwords(253, 0xffff1000)});
    return read(scratch_register) == 0xdeadbeef;
  }
  static dwords fence(u32 value) { return pm4(0x37, {5 << 8, scratch, 0, value}); }
};

TEST_F(Kiq, RunsAroundItsRing) {
  for (int i = 0; i < 9; ++i) EXPECT_TRUE(passes_ring_test());
  EXPECT_EQ(reported(kiq), 256);
}

TEST_F(Kiq, FlushesATlb) {
  const u32 request = reg::mmhub_invalidate_ack - 1;
  submit(kiq, {pm4(0x3c, {0x43, request, reg::mmhub_invalidate_ack, 0xf80001, 1, 0}), fence(1)});
  EXPECT_EQ(read(request), 0xf80001);
  EXPECT_EQ(in_ram(scratch), 1);
}

TEST_F(Kiq, WaitsForARegister) {
  submit(kiq, {pm4(0x3c, {0x3, scratch_register, 0, 5, ~0U, 0}), fence(1)});
  EXPECT_EQ(in_ram(scratch), 0);
  write(scratch_register, 5);
  run(poll_interval);
  EXPECT_EQ(in_ram(scratch), 1);
}

TEST_F(Kiq, StartsAfreshAfterAHalt) {
  submit(kiq, {fence(1)});
  start_kiq();
  submit(kiq, {fence(2)});
  EXPECT_EQ(in_ram(scratch), 2);
}

TEST_F(Kiq, IsNotDisturbedByAComputeQueue) {
  write(reg::grbm_gfx_cntl, 1 << 2);
  write(reg::hqd_pq_base, 0);
  write(reg::hqd_active, 1);
  write(reg::hqd_dequeue_request, 1);
  EXPECT_EQ(read(reg::hqd_active), 0);
  EXPECT_TRUE(passes_ring_test());
}

TEST_F(Kiq, StopsAtABadPacket) {
  submit(kiq, {pm4(0x15, {0}), fence(1)});
  EXPECT_EQ(gpu.counts().bad_packets, 1);
  EXPECT_EQ(in_ram(scratch), 0);
  EXPECT_EQ(gpu.next_run(), kNever);
}

}  // namespace
}  // namespace amdgpu_model::test
