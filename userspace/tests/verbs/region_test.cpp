// SPDX-License-Identifier: GPL-2.0
// Prefetch advice, re-registration, and what the kernel reports about a region.
#include "fixture.hpp"

namespace hmm_p2p::test::region_tests {
namespace {

constexpr std::size_t pages = 16;
constexpr std::size_t size = pages * page;

using Prefetch = VerbsTestWith<region_kind>;

TEST_P(Prefetch, AdvisedPagesTakeNoFault) {
  registered_buffer source = gpu_buffer(size, GetParam());
  registered_buffer target = gpu_buffer(size, GetParam());

  source.region->prefetch(source.bytes(), prefetch_advice::read);
  target.region->prefetch(target.bytes(), prefetch_advice::write);
  expect_residency(source.all());
  expect_residency(target.all());

  const activity seen = transfer(operation::write, source.all(), target.all());
  EXPECT_EQ(seen.nic.page_faults, 0U);
  expect_delivered(seen, source.all(), target.all());
}

TEST_P(Prefetch, AWriteUpgradesWhatWasAdvisedForReading) {
  registered_buffer target = gpu_buffer(size, GetParam());
  target.region->prefetch(target.bytes(), prefetch_advice::read);

  EXPECT_GE(measure([&] { expect_write_works(target.all()); }).nic.page_faults, 1U);
}

TEST_P(Prefetch, NoFaultAdviceMovesAndCreatesNoPage) {
  registered_buffer source = pinned_buffer(size);
  registered_buffer target = gpu_buffer(size, GetParam());
  discard(target.pages(pages - 1).bytes);

  target.region->prefetch(target.bytes(), prefetch_advice::no_fault);
  EXPECT_EQ(residency_of(target.bytes()), (residency{.absent = 1, .device = pages - 1}));

  const side to = target.pages(0, pages - 1);
  const activity seen = transfer(operation::write, source.pages(0, pages - 1), to);
  EXPECT_EQ(seen.nic.page_faults == 0, has_route()) << seen.nic.page_faults << " faults";
  expect_path(seen, to.bytes.size(), to.bytes.size());
  target.verify_with(*gpu_, to.bytes);
}

TEST_P(Prefetch, BackgroundAdviceMapsPagesInPlace) {
  registered_buffer target = gpu_buffer(size, GetParam());

  target.region->prefetch(target.bytes(), prefetch_advice::write, prefetch_mode::background);
  ASSERT_TRUE(
      eventually([&] { return region_statistic(*target.region, "page_prefetch") == pages; }));

  EXPECT_EQ(measure([&] { expect_write_works(target.all()); }).nic.page_faults, 0U);
}

INSTANTIATE_TEST_SUITE_P(, Prefetch, each_region_kind, testing::PrintToStringParamName());

using Reregistration = VerbsTestWith<region_kind>;

TEST_P(Reregistration, AccessIsTakenAwayAndGivenBack) {
  constexpr unsigned writable = test_access | IBV_ACCESS_ON_DEMAND;
  registered_buffer source = pinned_buffer(size);
  registered_buffer target = gpu_buffer(size, GetParam());
  expect_write_works(target.all());

  target.region->reregister(writable & ~IBV_ACCESS_REMOTE_WRITE);
  EXPECT_EQ(refused_write(source.all(), target.all()), IBV_WC_REM_ACCESS_ERR);
  expect_right_bytes(target);

  target.region->reregister(writable);
  expect_write_works(target.all());
}

TEST_P(Reregistration, PagesOutliveTheirRegionOnTheGpu) {
  registered_buffer target = gpu_buffer(size, GetParam());
  expect_write_works(target.all());

  *target.region = register_odp(adapter_->pd, GetParam(), target.bytes());

  expect_residency(target.all());
  expect_right_bytes(target);
  expect_write_works(target.part(3, size - 7));
}

INSTANTIATE_TEST_SUITE_P(, Reregistration, each_region_kind, testing::PrintToStringParamName());

using Translation = VerbsTest;

TEST_F(Translation, AReregisteredRegionReachesOnlyItsNewMemory) {
  registered_buffer old_memory = gpu_buffer(size);
  expect_write_works(old_memory.all());
  mirrored_buffer new_memory(allocate_system(size));
  place(new_memory, *gpu_);

  old_memory.region->reregister(new_memory.bytes());

  expect_write_works({new_memory, *old_memory.region, new_memory.bytes()});
  expect_residency(old_memory.all());
  expect_right_bytes(old_memory);
}

using PeerPages = VerbsTestWith<region_kind>;

TEST_P(PeerPages, RiseWithMappingsAndFallWithInvalidations) {
  registered_buffer target = gpu_buffer(size, GetParam());
  const auto expect_peer_pages = [&](std::uint64_t count) {
    EXPECT_EQ(region_statistic(*target.region, "peer_pages"), has_route() ? count : 0);
  };
  expect_peer_pages(0);

  expect_write_works(target.all());
  target.region->prefetch(target.bytes());
  expect_peer_pages(pages);

  touch_with_cpu(target.pages(2, 3).bytes);
  expect_peer_pages(pages - 3);

  target.region->prefetch(target.bytes());
  discard(target.pages(8, 8).bytes);
  expect_peer_pages(pages - 3 - 8);
}

INSTANTIATE_TEST_SUITE_P(, PeerPages, each_region_kind, testing::PrintToStringParamName());

}  // namespace
}  // namespace hmm_p2p::test::region_tests
