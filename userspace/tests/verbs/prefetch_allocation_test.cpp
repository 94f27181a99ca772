// SPDX-License-Identifier: GPL-2.0
// Allocations that ODP can do without. A prefetch makes them in the calling thread.
#include "fixture.hpp"
#include "support/address_space.hpp"
#include "support/allocation_failures.hpp"

namespace hmm_p2p::test::prefetch_allocation_tests {
namespace {

class DisruptionOfAllocationsInAPrefetch : public VerbsTest {
 protected:
  void SetUp() override {
    if (!allocation_failures::available()) GTEST_SKIP() << "the kernel lacks fault injection";
    failures_.emplace();
    failures_->set("failslab/task-filter", "1");
    failures_->set("failslab/cache-filter", "1");
    failures_->set("failslab/times", std::to_string(plenty));
    failures_->set("failslab/probability", "100");
  }

  /// Runs `action` while this thread gets nothing from `cache`. Returns how often it asked.
  static int refusals_by(const std::string& cache, const std::function<void()>& action) {
    const scoped_setting chosen("/sys/kernel/slab/" + cache + "/failslab", "1");
    const scoped_setting this_thread("/proc/thread-self/make-it-fail", "1");
    action();
    return plenty - allocation_failures::get("failslab/times");
  }

  std::optional<allocation_failures> failures_;

 private:
  static constexpr int plenty = 1'000'000;
};

TEST_F(DisruptionOfAllocationsInAPrefetch, TheWalkNeedsNoBuffer) {
  // A buffer with an entry for each page would take just under 4 KiB.
  constexpr std::size_t size = 501 * page;
  registered_buffer target = gpu_buffer(size);
  const auto prefetch = [&] { EXPECT_NO_THROW(target.region->prefetch(target.bytes())); };

  EXPECT_GT(refusals_by("kmalloc-4k", prefetch), 0);

  EXPECT_EQ(measure([&] { expect_write_works(target.all()); }).nic.page_faults, 0U);
}

// An xarray first asks for a node without sleeping, and then sleeps with only its own lock dropped.
// The kernel reports it if another lock is held.
TEST_F(DisruptionOfAllocationsInAPrefetch, ANewChildSleepsUnderNoLock) {
  // The memory scheme also files each child by its key. The region's own keys bring two nodes.
  constexpr std::size_t node_slots = 64;
  const std::size_t children = uses_memory_scheme() ? 2 * node_slots : 2;
  failures_->set("failslab/ignore-gfp-wait", "1");
  const buffer memory = allocate_apart(children * child_span);
  const memory_region region = memory_region::implicit(adapter_->pd);
  const auto page_of = [&](std::size_t child) {
    return memory.bytes().subspan(child * child_span, page);
  };

  const int refusals = refusals_by("radix_tree_node", [&] {
    for (std::size_t child = 0; child < children; ++child) region.prefetch(page_of(child));
  });

  EXPECT_GT(refusals, 0);
  registered_buffer source = pinned_buffer(page);
  const activity seen = measure([&] {
    for (std::size_t child = 0; child < children; ++child) {
      link_->requester.post_write(source.region->local(source.bytes()),
                                  region.remote(page_of(child)));
      link_->sends.next();
      source.verify(source.bytes(), page_of(child), "the CPU");
    }
  });
  EXPECT_EQ(seen.nic.page_faults, 0U);
}

}  // namespace
}  // namespace hmm_p2p::test::prefetch_allocation_tests
