// SPDX-License-Identifier: GPL-2.0
// fork(), mprotect() and NUMA balancing make page table entries read-only for a while, inside a
// region that is writable.
#include "fixture.hpp"

#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace hmm_p2p::test::protection_tests {
namespace {

constexpr std::size_t pages = 8;
constexpr std::size_t size = pages * page;

/// A fork that shares `memory` until it is asked what it sees there.
class forked_copy {
 public:
  explicit forked_copy(mirrored_buffer& memory)
      : child_([&] {
          eventfd_t ignored = 0;
          ::eventfd_read(ask_.get(), &ignored);
          memory.verify_with_cpu(memory.bytes());
          return true;
        }) {}

  [[nodiscard]] bool is_unchanged() {
    return ::eventfd_write(ask_.get(), 1) == 0 && child_.succeeded();
  }

 private:
  file_descriptor ask_{::eventfd(0, EFD_CLOEXEC)};
  child_process child_;
};

void protect_and_unprotect(byte_span bytes) {
  protect(bytes, PROT_READ);
  protect(bytes, PROT_READ | PROT_WRITE);
}

/// The operation takes its payload from the read-only pages.
class ReadOnlyEntries : public VerbsTestWith<operation> {
 protected:
  void expect_read_in_place(const side& from) {
    registered_buffer copy = pinned_buffer(from.bytes.size());
    const activity seen = transfer(GetParam(), from, copy.all());
    if (faults_have_direction()) {
      expect_path(seen, from.bytes.size(), from.bytes.size());
      expect_residency(from);
    } else {
      EXPECT_EQ(seen.nic.peer_bytes(), 0U);
      EXPECT_EQ(seen.nic.ram_bytes(), 2 * from.bytes.size());
      EXPECT_EQ(residency_of(from.bytes), all_in_ram(from.bytes));
    }
    copy.verify_with_cpu(copy.bytes());
    EXPECT_EQ(transfer(GetParam(), from, copy.all()).nic.page_faults, 0U);
  }

  void write_to(const side& to) {
    registered_buffer source = pinned_buffer(to.bytes.size());
    transfer(operation::write, source.all(), to);
  }
};

TEST_P(ReadOnlyEntries, AfterForkReadsStayAndWritesMissTheChild) {
  registered_buffer memory = gpu_buffer(size);
  forked_copy child(memory);
  expect_read_in_place(memory.all());

  const side written = memory.part(2 * page + 1, page);
  write_to(written);

  EXPECT_EQ(residency_of(written.bytes), all_in_ram(written.bytes));
  EXPECT_TRUE(child.is_unchanged());
  expect_right_bytes(memory);
}

TEST_P(ReadOnlyEntries, AfterMprotectReadsStayAndWritesArrive) {
  registered_buffer memory = gpu_buffer(size);
  protect_and_unprotect(memory.bytes());
  expect_read_in_place(memory.all());

  write_to(memory.part(2 * page + 1, page));

  expect_right_bytes(memory);
}

TEST_P(ReadOnlyEntries, InAHugeFolioReadsStayAndWritesArrive) {
  registered_buffer memory = gpu_buffer(huge_page_size, {}, folio_size::huge);
  protect_and_unprotect(memory.bytes());
  expect_read_in_place(memory.part(37 * page + 1, size));

  write_to(memory.part(38 * page, page));

  expect_right_bytes(memory);
}

TEST_P(ReadOnlyEntries, InRamAReadFaultStillMapsForWriting) {
  registered_buffer memory = empty_buffer(size);
  memory.fill_with_cpu();
  discard(memory.pages(0).bytes);
  std::ranges::fill(memory.expected(memory.pages(0).bytes), std::byte{0});
  forked_copy child(memory);
  registered_buffer other = pinned_buffer(size);

  EXPECT_GE(transfer(GetParam(), memory.all(), other.all()).nic.page_faults, 1U);
  other.verify_with_cpu(other.bytes());
  other.fill_with_cpu();
  EXPECT_EQ(transfer(operation::write, other.all(), memory.all()).nic.page_faults, 0U);

  memory.verify_with_cpu(memory.bytes());
  EXPECT_TRUE(child.is_unchanged());
}

INSTANTIATE_TEST_SUITE_P(, ReadOnlyEntries, each_operation, testing::PrintToStringParamName());

using Protection = VerbsTest;

TEST_F(Protection, ForkRevokesAWritableMapping) {
  registered_buffer memory = gpu_buffer(size);
  expect_write_works(memory.all());
  registered_buffer source = pinned_buffer(size);
  forked_copy child(memory);

  transfer(operation::write, source.all(), memory.all());

  EXPECT_TRUE(child.is_unchanged());
  expect_right_bytes(memory);
}

TEST_F(Protection, AWriteToReadOnlyMemoryIsRefused) {
  registered_buffer memory = gpu_buffer(size);
  expect_write_works(memory.all());
  registered_buffer source = pinned_buffer(size);
  protect(memory.bytes(), PROT_READ);

  EXPECT_EQ(refused_write(source.all(), memory.all()), IBV_WC_REM_ACCESS_ERR);

  memory.verify_with_cpu(memory.bytes());
}

// The fault of a short read looks like that of an atomic, which must not get a read-only mapping.
TEST_F(Protection, AnAtomicOnAReadOnlyEntryCompletes) {
  registered_buffer memory = gpu_buffer(size);
  registered_buffer fetched = pinned_buffer(sizeof(std::uint64_t));
  const side word = memory.part(page, sizeof(std::uint64_t));
  std::uint64_t before = 0;
  std::memcpy(&before, memory.expected(word.bytes).data(), sizeof(before));
  forked_copy child(memory);

  link_->requester.post_compare_swap(fetched.region->local(fetched.bytes()),
                                     word.region.remote(word.bytes), before, 0);
  link_->sends.next();

  memory.verify(word.bytes, fetched.bytes(), "the atomic");
  std::ranges::fill(memory.expected(word.bytes), std::byte{0});
  EXPECT_EQ(residency_of(word.bytes), all_in_ram(word.bytes));
  EXPECT_TRUE(child.is_unchanged());
  expect_right_bytes(memory);
}

TEST_F(Protection, NumaBalancingLeavesPagesOnTheGpu) {
  const std::string knobs = "/sys/kernel/debug/sched/numa_balancing/";
  const scoped_setting no_delay(knobs + "scan_delay_ms", "0");
  const scoped_setting short_period(knobs + "scan_period_min_ms", "10");
  const scoped_setting balancing(numa_balancing_switch, "1");

  // A new process starts with these settings, and is scanned at once.
  child_process scanned([] {
    const adapter nic(lab_nic);
    const auto owner = open_gpu(full_window_gpu);
    loopback link(nic);
    mirrored_buffer memory(allocate_system(2 * size + page, folio_size::small));
    memory.fill_with_cpu();
    const byte_span on_gpu = memory.bytes().first(2 * size);
    owner->migrate(on_gpu);
    const memory_region region = memory_region::on_demand(nic.pd, on_gpu);

    // The scan has passed the GPU's pages once it invalidates the page of RAM above them.
    const memory_region canary = memory_region::on_demand(nic.pd, memory.bytes().last(page));
    const bool scan_passed = eventually([&] {
      const auto busy_until = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
      while (std::chrono::steady_clock::now() < busy_until) (void)residency_of(on_gpu);
      return region_statistic(canary, "page_invalidations") > 0;
    });
    EXPECT_TRUE(scan_passed);

    post(link, operation::write, {memory, region, on_gpu.first(size)},
         {memory, region, on_gpu.last(size)});
    link.sends.next();
    EXPECT_EQ(residency_of(on_gpu), has_route() ? all_on_gpu(on_gpu) : all_in_ram(on_gpu));
    memory.verify_with(*owner, memory.bytes());
    return !HasFailure();
  });

  EXPECT_TRUE(scanned.succeeded());
}

}  // namespace
}  // namespace hmm_p2p::test::protection_tests
