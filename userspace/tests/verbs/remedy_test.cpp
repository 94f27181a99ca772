// SPDX-License-Identifier: GPL-2.0
// What still takes pages off the GPU, and what a program can do instead. live_child_test.cpp has
// the write beside a live child.
#include "shaped_fixture.hpp"
#include "support/forked_copy.hpp"

#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace hmm_p2p::test::remedy_tests {
namespace {

/// The kernel gives up if it meets a page that someone else is using.
bool collapse(byte_span pages) {
  int result = 0;
  return eventually([&] {
           result = ::madvise(pages.data(), pages.size(), MADV_COLLAPSE);
           return result == 0 || errno != EAGAIN;
         }) &&
         result == 0;
}

class Remedy : public ShapedTest {
 protected:
  /// Pages that are unmapped from a locked range wait in a per-CPU batch, and keep their VRAM for
  /// that long. move_pages() drains every batch, even when it has no page to move.
  void TearDown() override {
    const int node = 0;
    EXPECT_EQ(::syscall(SYS_move_pages, 0, 0UL, nullptr, &node, nullptr, 0), 0);
    ShapedTest::TearDown();
  }

  void expect_direct(registered_buffer& memory) {
    EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes()));
    expect_store_in_place(store_kind::rdma_write, memory.pages(40, 16));
    expect_right_bytes(memory);
  }
};

TEST_P(Remedy, AChildThatDoesNotInheritThePagesCostsNothing) {
  for (const int advice : {MADV_DONTFORK, MADV_WIPEONFORK}) {
    SCOPED_TRACE(advice == MADV_DONTFORK ? "MADV_DONTFORK" : "MADV_WIPEONFORK");
    registered_buffer memory = shaped_buffer();
    advise(memory.bytes(), advice);
    memory.region->prefetch(memory.bytes());
    const forked_copy child(memory);

    for (const store_kind how : all_stores) {
      EXPECT_EQ(expect_store_in_place(how, target_of(how, memory, 37)).nic.page_faults, 0U);
    }

    expect_residency(memory.all());
    expect_right_bytes(memory);
  }
}

TEST_P(Remedy, MlockMigratesButTheGpuCanTakeLockedPages) {
  registered_buffer memory = shaped_buffer();

  ASSERT_EQ(::mlock(memory.bytes().data(), unit()), 0);
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));

  gpu_->migrate(memory.bytes());
  expect_direct(memory);
}

TEST_P(Remedy, MlockOnFaultMigratesNothing) {
  registered_buffer memory = shaped_buffer();

  ASSERT_EQ(::mlock2(memory.bytes().data(), unit(), MLOCK_ONFAULT), 0);

  expect_direct(memory);
}

INSTANTIATE_TEST_SUITE_P(, Remedy, each_buffer_shape, buffer_shape_name);

using Collapse = VerbsTestWith<region_kind>;

TEST_P(Collapse, MigratesSmallFoliosAndLeavesTheHugeOneThatTheGpuTakesThen) {
  registered_buffer memory = empty_buffer(huge_page_size, GetParam(), folio_size::huge);
  place(memory, *gpu_, {.small_folios = true});
  touch_with_cpu(memory.pages(0).bytes);

  ASSERT_TRUE(collapse(memory.bytes()));
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));

  gpu_->migrate(memory.bytes());
  (void)collapse(memory.bytes());
  EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes()));
  expect_write_works(memory.pages(40, 16));
}

TEST_P(Collapse, IsRefusedUnderNoHugePage) {
  registered_buffer memory = gpu_buffer(huge_page_size, GetParam(), folio_size::small);
  touch_with_cpu(memory.pages(0).bytes);

  EXPECT_FALSE(collapse(memory.bytes()));

  EXPECT_EQ(residency_of(memory.bytes()),
            (residency{.ram = 1, .device = huge_page_size / page - 1}));
}

INSTANTIATE_TEST_SUITE_P(, Collapse, each_region_kind, testing::PrintToStringParamName());

}  // namespace
}  // namespace hmm_p2p::test::remedy_tests
