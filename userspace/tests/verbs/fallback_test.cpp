// SPDX-License-Identifier: GPL-2.0
// Pages that the NIC cannot or may not reach in place still get the right bytes, by migration, and
// take no others with them.
#include "fixture.hpp"

namespace hmm_p2p::test::fallback_tests {
namespace {

constexpr std::size_t pages = 32;
constexpr std::size_t size = pages * page;

class Fallback : public VerbsTestWith<region_kind> {
 protected:
  /// Writes all of `target`, of which `reachable` pages should stay on a GPU given a route.
  void expect_write_keeps(registered_buffer& target, std::size_t reachable) {
    const std::size_t kept = has_route() ? reachable : 0;
    registered_buffer source = pinned_buffer(size);

    const activity seen = transfer(operation::write, source.all(), target.all());

    EXPECT_EQ(seen.nic.payload_to_peer, kept * page);
    EXPECT_EQ(seen.nic.payload_to_ram, size - kept * page);
    EXPECT_EQ(residency_of(target.bytes()), (residency{.ram = pages - kept, .device = kept}));
    expect_right_bytes(target);
  }
};

TEST_P(Fallback, AnAbsentPageDoesNotEvictItsNeighbours) {
  registered_buffer target = gpu_buffer(size, GetParam());
  for (const std::size_t hole : {0, 5, 6, 20}) discard(target.pages(hole).bytes);

  expect_write_keeps(target, pages - 4);
}

TEST_P(Fallback, AMessageMaySpanRamAndVram) {
  registered_buffer target = gpu_buffer(size, GetParam());
  for (std::size_t i = 1; i < pages; i += 2) touch_with_cpu(target.pages(i).bytes);

  expect_write_keeps(target, pages / 2);
}

TEST_P(Fallback, OnlyPagesBeyondTheWindowMigrate) {
  const auto half_window = open_gpu(half_window_gpu);
  registered_buffer target = empty_buffer(size, GetParam());
  half_window->migrate(target.pages(8, 8).bytes, {.from_top = true});
  place(target, *half_window);

  expect_write_keeps(target, pages - 8);
}

TEST_P(Fallback, AMessageMaySpanThreeGpus) {
  const auto half_window = open_gpu(half_window_gpu);
  const auto windowless = open_gpu(windowless_gpu);
  registered_buffer target = empty_buffer(size, GetParam());
  target.fill_with_cpu();
  gpu_->migrate(target.pages(0, 10).bytes);
  windowless->migrate(target.pages(10, 6).bytes);
  half_window->migrate(target.pages(16, 16).bytes);
  ASSERT_EQ(residency_of(target.bytes()), all_on_gpu(target.bytes()));

  expect_write_keeps(target, pages - 6);
}

INSTANTIATE_TEST_SUITE_P(, Fallback, each_region_kind, testing::PrintToStringParamName());

using Switch = Fallback;

TEST_P(Switch, OffMigratesAsBefore) {
  const odp_p2p_guard off(false);
  registered_buffer target = gpu_buffer(size, GetParam());

  expect_write_keeps(target, 0);
}

TEST_P(Switch, TurningItOnLeavesEarlierRegionsAlone) {
  const odp_p2p_guard off(false);
  registered_buffer target = gpu_buffer(size, GetParam());
  const odp_p2p_guard on(true);
  expect_write_keeps(target, 0);

  *target.region = register_odp(adapter_->pd, GetParam(), target.bytes());
  place(target, *gpu_);
  expect_write_keeps(target, pages);
}

TEST_P(Switch, TurningItOffLeavesEarlierRegionsAlone) {
  registered_buffer target = gpu_buffer(size, GetParam());
  {
    const odp_p2p_guard off(false);
    expect_write_keeps(target, pages);
  }
  EXPECT_EQ(odp_p2p_enabled(), true);
}

INSTANTIATE_TEST_SUITE_P(, Switch, each_region_kind, testing::PrintToStringParamName());

/// Soft-RoCE on the guest's loopback interface.
class SoftRoce : public VerbsTest {
 protected:
  static constexpr const char* name = "rxe_test";

  void SetUp() override {
    run_program({"modprobe", "rdma_rxe"});
    run_program({"rdma", "link", "add", name, "type", "rxe", "netdev", "lo"});
    link_.reset();
    adapter_ = std::make_shared<adapter>(name);
    link_ = std::make_unique<loopback>(*adapter_);
  }

  void TearDown() override {
    link_.reset();
    adapter_.reset();
    run_program({"rdma", "link", "delete", name});
    VerbsTest::TearDown();
  }
};

TEST_F(SoftRoce, KeepsMigratingBecauseItCopiesWithTheCpu) {
  registered_buffer source = gpu_buffer(4 * page);
  registered_buffer target = gpu_buffer(4 * page);

  const activity seen = transfer(operation::write, source.all(), target.all());

  EXPECT_EQ(seen.gpu.to_ram, 8U);
  EXPECT_EQ(residency_of(source.bytes()), all_in_ram(source.bytes()));
  EXPECT_EQ(residency_of(target.bytes()), all_in_ram(target.bytes()));
  expect_right_bytes(target);
}

}  // namespace
}  // namespace hmm_p2p::test::fallback_tests
