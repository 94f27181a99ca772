// SPDX-License-Identifier: GPL-2.0
// What the kernel and the GPUs do to the memory around a GPU page neither moves that page nor takes
// it away from the NIC.
#include <hmm_p2p/error.hpp>

#include "shaped_fixture.hpp"
#include "support/hmm_test_device.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <thread>

namespace hmm_p2p::test::bystander_tests {
namespace {

/// Two pages that move, among GPU pages that do not. All share one block of eight NIC entries, and
/// follow a unit of the test's shape.
class Neighbours : public ShapedTest {
 protected:
  using action = std::function<void(byte_span all, byte_span moving)>;

  void expect_no_fault_after(const action& prepare, const action& move, page_location moved_to) {
    // The prefetch window of a fault on the pages that moved may map those that stayed, and the
    // other way round. So each kind is written first once, in a new buffer.
    for (const bool stayed_first : {true, false}) {
      registered_buffer memory = shaped_buffer(unit() + 8 * page);
      const side moving = memory.pages(unit() / page + 3, 2);
      prepare(memory.bytes(), moving.bytes);
      memory.region->prefetch(memory.bytes(), prefetch_advice::no_fault);

      move(memory.bytes(), moving.bytes);

      ASSERT_EQ(locate_pages(moving.bytes), std::vector(2, moved_to));
      if (stayed_first) expect_no_fault_where_they_stayed(memory);
      const activity seen = store(store_kind::rdma_write, moving);
      if (!stayed_first) {
        EXPECT_GE(seen.nic.page_faults, 1U);
      }
      expect_right_bytes(memory);
    }
  }

  void expect_no_fault_where_they_stayed(registered_buffer& memory) {
    const std::size_t block = unit() / page;
    for (const side& stayed :
         {memory.pages(0, 16), memory.pages(block - 13, 16), memory.pages(block + 5, 3)}) {
      const activity seen = expect_store_in_place(store_kind::rdma_write, stayed);
      EXPECT_EQ(seen.nic.page_faults == 0, has_route()) << seen.nic.page_faults << " faults";
    }
  }

  static void as_they_are(byte_span, byte_span) {}
  static void make_holes(byte_span, byte_span moving) { discard(moving); }
  static void fault_to_ram(byte_span, byte_span moving) { touch_with_cpu(moving); }
};

TEST_P(Neighbours, GoToRamForTheCpu) {
  expect_no_fault_after(as_they_are, fault_to_ram, page_location::ram);
}

TEST_P(Neighbours, AreTakenByTheSameGpu) {
  const action take = [&](byte_span all, byte_span) { gpu_->migrate(all); };
  expect_no_fault_after(make_holes, take, page_location::device);
  expect_no_fault_after(fault_to_ram, take, page_location::device);
}

TEST_P(Neighbours, AreTakenByAMigrationOfTheWholeRange) {
  const hmm_test_device other;
  const action take = [&](byte_span all, byte_span) { other.take(all); };
  expect_no_fault_after(make_holes, take, page_location::device);
  expect_no_fault_after(fault_to_ram, take, page_location::device);
}

TEST_P(Neighbours, AreEvictedByAnotherGpu) {
  const auto other = open_gpu(half_window_gpu);
  expect_no_fault_after([&](byte_span, byte_span moving) { other->migrate(moving); },
                        [&](byte_span all, byte_span) { other->evict(all); }, page_location::ram);
}

TEST_P(Neighbours, AreEvictedByAMigrationOfTheWholeRange) {
  const hmm_test_device other;
  expect_no_fault_after(
      [&](byte_span, byte_span moving) {
        touch_with_cpu(moving);
        other.take(moving);
      },
      [&](byte_span all, byte_span) { other.evict(all); }, page_location::ram);
}

INSTANTIATE_TEST_SUITE_P(, Neighbours, each_buffer_shape, buffer_shape_name);

using Scan = ShapedTest;

TEST_P(Scan, ForNumaBalancingCostsNoFault) {
  const std::string knobs = "/sys/kernel/debug/sched/numa_balancing/";
  const scoped_setting no_delay(knobs + "scan_delay_ms", "0");
  const scoped_setting short_period(knobs + "scan_period_min_ms", "10");
  const scoped_setting balancing(numa_balancing_switch, "1");

  // A new process starts with these settings, and is scanned at once.
  child_process scanned([&] {
    const adapter nic(lab_nic);
    const auto owner = open_gpu(first_gpu());
    loopback link(nic);
    mirrored_buffer memory(allocate_system(unit() + page, folios()));
    memory.fill_with(*owner);
    const byte_span on_gpu = memory.bytes().first(unit());
    const memory_region region = register_odp(nic.pd, kind(), on_gpu);
    region.prefetch(on_gpu, prefetch_advice::no_fault);

    // The scan has passed the GPU's pages once it invalidates the page of RAM above them.
    touch_with_cpu(memory.bytes().last(page));
    const memory_region canary = memory_region::on_demand(nic.pd, memory.bytes().last(page));
    const bool scan_passed = eventually([&] {
      canary.prefetch(memory.bytes().last(page));
      const auto busy_until = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
      while (std::chrono::steady_clock::now() < busy_until) (void)residency_of(on_gpu);
      return region_statistic(canary, "page_invalidations") > 0;
    });
    EXPECT_TRUE(scan_passed);
    EXPECT_EQ(residency_of(on_gpu), all_on_gpu(on_gpu));

    const nic_counters before = model_.counters();
    post(link, operation::write, {memory, region, on_gpu.first(8 * page)},
         {memory, region, on_gpu.last(8 * page)});
    link.sends.next();
    const nic_counters seen = model_.counters() - before;
    EXPECT_EQ(seen.page_faults == 0, has_route()) << seen.page_faults << " faults";
    EXPECT_EQ(seen.peer_bytes(), has_route() ? 16 * page : 0);
    memory.verify_with(*owner, memory.bytes());
    return !HasFailure();
  });

  EXPECT_TRUE(scanned.succeeded());
}

// khugepaged takes a page table that has at most 64 entries that are not present, and 256 or more
// pages that were used lately. The canary is such a table, with none of the former.
TEST_P(Scan, OfKhugepagedLeavesGpuPages) {
  const std::string knobs = "/sys/kernel/mm/transparent_hugepage/";
  const scoped_setting small_pages_at_first(knobs + "enabled", "madvise");
  registered_buffer memory = empty_buffer(2 * huge_page_size, kind());
  replace_mapping(memory.bytes(), PROT_READ | PROT_WRITE);  // which has no advice
  const side on_gpu = memory.part(0, unit());
  if (is_huge()) gpu_->migrate(on_gpu.bytes);
  memory.fill_with(*gpu_, in_place);
  memory.verify_with_cpu(memory.bytes().subspan(unit()));
  gpu_->migrate(on_gpu.bytes);
  ASSERT_EQ(residency_of(memory.bytes()).device, unit() / page);
  const std::size_t huge_at_first = huge_mapped_bytes(memory.bytes().data());
  ASSERT_EQ(huge_at_first, is_huge() ? huge_page_size : 0);
  memory.region->prefetch(on_gpu.bytes, prefetch_advice::no_fault);

  {
    const scoped_setting always(knobs + "enabled", "always");
    const scoped_setting no_rest(knobs + "khugepaged/scan_sleep_millisecs", "10");
    // A process joins khugepaged's list with its first fault on a huge page.
    touch_with_cpu(allocate_system(huge_page_size).bytes().first(page));
    const auto scans = [&] { return std::stoull(read_file(knobs + "khugepaged/full_scans")); };
    ASSERT_TRUE(
        eventually([&] { return huge_mapped_bytes(memory.bytes().data()) > huge_at_first; }));
    const std::uint64_t one_more_whole_scan = scans() + 2;
    ASSERT_TRUE(eventually([&] { return scans() >= one_more_whole_scan; }));
  }

  EXPECT_EQ(residency_of(on_gpu.bytes), all_on_gpu(on_gpu.bytes));
  const activity seen = expect_store_in_place(store_kind::rdma_write, memory.pages(40, 16));
  EXPECT_EQ(seen.nic.page_faults == 0, has_route()) << seen.nic.page_faults << " faults";
  expect_right_bytes(memory);
}

INSTANTIATE_TEST_SUITE_P(, Scan, each_buffer_shape, buffer_shape_name);

/// Puts this thread on the one CPU that is left to the kernel's workers, and above them, so that a
/// fault's handler runs only while the thread sleeps. userfaultfd cannot hold a handler in the
/// middle of a hole: it drops the mmap lock, after which the walk starts again.
class preempting_thread {
 public:
  preempting_thread() {
    cpu_set_t first_cpu{};
    CPU_SET(0, &first_cpu);
    const sched_param lowest_real_time{.sched_priority = 1};
    if (::sched_getaffinity(0, sizeof(allowed_), &allowed_) != 0 ||
        ::sched_setaffinity(0, sizeof(first_cpu), &first_cpu) != 0 ||
        ::sched_setscheduler(0, SCHED_FIFO, &lowest_real_time) != 0) {
      throw_errno("become a real-time thread on CPU 0");
    }
  }

  ~preempting_thread() {
    const sched_param normal{};
    ::sched_setscheduler(0, SCHED_OTHER, &normal);
    ::sched_setaffinity(0, sizeof(allowed_), &allowed_);
  }

 private:
  scoped_setting workers_{"/sys/devices/virtual/workqueue/cpumask", "1"};
  cpu_set_t allowed_{};
};

class HoleFault : public ShapedTest {
 protected:
  /// Stops the handler of a fault on `hole` once it has filled the first page, and lets the GPU
  /// take `taken`. False if the handler had got as far as that.
  bool gpu_overtakes_the_fault(const side& from, const side& hole, byte_span taken) {
    const preempting_thread above_the_handler;
    post(*link_, operation::write, from, hole);
    const auto deadline = std::chrono::steady_clock::now() + completion_queue::default_timeout;
    while (residency_of(hole.bytes.first(page)).ram == 0) {
      if (std::chrono::steady_clock::now() > deadline) throw error(ETIMEDOUT, "no fault came");
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    if (residency_of(taken.first(page)).absent == 0) return false;
    gpu_->migrate(taken);
    return true;
  }
};

TEST_P(HoleFault, LeavesWhatTheGpuTakesMeanwhile) {
  constexpr int most_attempts = 30;
  const std::size_t size = (is_huge() ? 2 : 1) * huge_page_size;
  registered_buffer source = pinned_buffer(size);

  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    // With no page table at any level, it is one hole to the first walk.
    mirrored_buffer memory(allocate_between_gibibytes(0, size, folios()));
    const memory_region region = register_odp(adapter_->pd, kind(), memory.bytes());
    const byte_span taken = memory.bytes().last(unit());

    bool overtook = false;
    const activity seen = measure([&] {
      overtook = gpu_overtakes_the_fault(source.all(), {memory, region, memory.bytes()}, taken);
      link_->sends.next();
    });
    if (!overtook) continue;

    expect_path(seen, taken.size(), 2 * size - taken.size());
    EXPECT_EQ(residency_of(taken), has_route() ? all_on_gpu(taken) : all_in_ram(taken));
    expect_right_bytes(memory);
    return;
  }
  FAIL() << "the handler always got to the end of the hole first";
}

INSTANTIATE_TEST_SUITE_P(, HoleFault, each_buffer_shape, buffer_shape_name);

}  // namespace
}  // namespace hmm_p2p::test::bystander_tests
