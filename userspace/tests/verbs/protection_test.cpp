// SPDX-License-Identifier: GPL-2.0
// fork() and mprotect() make page table entries read-only, inside a region that is writable.
#include "fixture.hpp"
#include "support/forked_copy.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace hmm_p2p::test::protection_tests {
namespace {

constexpr std::size_t pages = 8;
constexpr std::size_t size = pages * page;

/// The operation takes its payload from the read-only pages.
class ReadOnlyEntries : public VerbsTestWith<operation> {
 protected:
  void expect_read_in_place(const side& from) {
    registered_buffer copy = pinned_buffer(from.bytes.size());
    const activity seen = transfer(GetParam(), from, copy.all());
    expect_path(seen, from.bytes.size(), from.bytes.size());
    expect_residency(from);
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

}  // namespace
}  // namespace hmm_p2p::test::protection_tests
