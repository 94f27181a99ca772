// SPDX-License-Identifier: GPL-2.0
// Once an invalidation has returned, the NIC no longer reaches the page that was there.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace hmm_p2p::test {
namespace {

/// A GPU's BAR, mapped through sysfs and so without its driver.
buffer map_vram(const gpu_info& info) {
  const file_descriptor bar("/sys/bus/pci/devices/" + info.pci_address + "/resource2", O_RDONLY);
  const std::size_t size = info.window_size.value_or(info.vram_size);
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, bar.get(), 0);
  if (start == MAP_FAILED) throw_errno("map the BAR of " + info.name);
  return {{static_cast<std::byte*>(start), size}, [size](std::byte* at) { ::munmap(at, size); }};
}

const_byte_span find_page(const_byte_span vram, const_byte_span content) {
  for (; !vram.empty(); vram = vram.subspan(page)) {
    if (std::memcmp(vram.data(), content.data(), page) == 0) return vram.first(page);
  }
  throw error(ENOENT, "the page's bytes are nowhere in the window");
}

struct invalidation {
  const char* name;
  void (*apply)(gpu& owner, byte_span pages);
};

void PrintTo(const invalidation& cause, std::ostream* out) { *out << cause.name; }

using Invalidation = VerbsTestWith<invalidation>;

TEST_P(Invalidation, TheOldVramPageStaysUntouched) {
  const auto owner = open_gpu(half_window_gpu);
  const buffer vram = map_vram(owner->info());
  for (const region_kind kind : {region_kind::explicit_odp, region_kind::implicit_odp}) {
    SCOPED_TRACE(testing::PrintToString(kind));
    registered_buffer source = pinned_buffer(page);
    registered_buffer target = empty_buffer(3 * page, kind);
    place(target, *owner);
    const side middle = target.pages(1);
    const const_byte_span old_page = find_page(vram.bytes(), target.expected(middle.bytes));

    target.region->prefetch(target.bytes());
    transfer(operation::write, source.all(), middle);
    owner->flush_remote_writes();
    EXPECT_EQ(std::ranges::equal(old_page, source.bytes()), has_route());

    GetParam().apply(*owner, middle.bytes);
    const std::vector<std::byte> left_behind(old_page.begin(), old_page.end());
    source.fill_with_cpu();
    const activity seen = transfer(operation::write, source.all(), middle);

    owner->flush_remote_writes();
    EXPECT_NO_THROW(compare_bytes(old_page, left_behind, 0, "the BAR"));
    EXPECT_EQ(seen.nic.payload_to_ram, page);
    target.verify_with_cpu(target.bytes());
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Invalidation,
    testing::Values(invalidation{"cpu_fault", [](gpu&, byte_span pages) { touch_with_cpu(pages); }},
                    invalidation{"eviction",
                                 [](gpu& owner, byte_span pages) { owner.evict(pages); }},
                    invalidation{"dontneed", [](gpu&, byte_span pages) { discard(pages); }},
                    invalidation{"unmap",
                                 [](gpu&, byte_span pages) {
                                   replace_mapping(pages, PROT_READ | PROT_WRITE);
                                 }}),
    testing::PrintToStringParamName());

using Fence = VerbsTest;

// A completion does not say that the write has reached the GPU. Only the invalidation does, so the
// page must not be copied before that is done. A hostile card makes each round a likely catch.
TEST_F(Fence, AWriteThatHasCompletedMigratesWithItsPage) {
  registered_buffer source = pinned_buffer(page);
  registered_buffer target = gpu_buffer(page);
  for (int round = 0; round < (is_hostile() ? 300 : 3); ++round) {
    gpu_->migrate(target.bytes());
    target.region->prefetch(target.bytes());
    source.fill_with_cpu();
    post(*link_, operation::write, source.all(), target.all());
    link_->sends.next();
    target.verify_with_cpu(target.bytes());
  }
}

using Migration = VerbsTestWith<region_kind>;

TEST_P(Migration, TheNicFollowsAPageBackAndForth) {
  registered_buffer source = pinned_buffer(4 * page);
  registered_buffer target = gpu_buffer(4 * page, GetParam());
  for (int round = 0; round < 3; ++round) {
    expect_write_works(target.all());

    gpu_->evict(target.bytes());
    source.fill_with_cpu();
    expect_path(transfer(operation::write, source.all(), target.all()), 0, 8 * page);

    gpu_->migrate(target.bytes());
    expect_right_bytes(target);
  }
}

TEST_P(Migration, AWriteKeepsLazilyFreedMemoryFromBeingDropped) {
  registered_buffer target = empty_buffer(8 * page, GetParam());
  const auto advise = [&](int advice) {
    return ::madvise(target.bytes().data(), target.bytes().size(), advice);
  };
  target.fill_with_cpu();
  ASSERT_EQ(advise(MADV_FREE), 0);
  gpu_->migrate(target.bytes());
  registered_buffer source = pinned_buffer(8 * page);

  expect_path(transfer(operation::write, source.all(), target.all()), 8 * page, 8 * page);
  touch_with_cpu(target.bytes());
  ASSERT_EQ(advise(MADV_PAGEOUT), 0);

  target.verify_with_cpu(target.bytes());
}

// An implicit region's child that has lost its last page must serve faults until it is released.
TEST_P(Migration, AWriteMayFollowTheLossOfTheLastPageAtOnce) {
  registered_buffer source = pinned_buffer(page);
  registered_buffer target = empty_buffer(page, GetParam());
  for (int round = 0; round < 50; ++round) {
    discard(target.bytes());
    post(*link_, operation::write, source.all(), target.all());
    ASSERT_NO_THROW(link_->sends.next()) << "round " << round;
  }
  target.verify_with_cpu(target.bytes());
}

INSTANTIATE_TEST_SUITE_P(, Migration, each_region_kind, testing::PrintToStringParamName());

/// ODP keeps an array of page frames, and mlx5 programs the NIC from it in blocks of eight. Only
/// entries that were validated against invalidations may get there. These tests use RAM alone.
using StaleEntries = VerbsTest;

constexpr std::size_t block = 8;

TEST_F(StaleEntries, AFailedPrefetchLeavesNone) {
  registered_buffer memory = empty_buffer((block + 1) * page);
  const side first_block = memory.pages(0, block);
  std::ranges::fill(first_block.bytes, std::byte{0xa5});
  protect(memory.pages(block).bytes, PROT_NONE);
  EXPECT_THROW(memory.region->prefetch(memory.bytes()), error);

  discard(first_block.bytes);
  memory.region->prefetch(memory.pages(0).bytes);

  registered_buffer copy = pinned_buffer(block * page);
  transfer(operation::read, first_block, copy.all());
  memory.verify(first_block.bytes, copy.bytes(), "the NIC");
}

TEST_F(StaleEntries, ALargeRegistrationRepeatsNone) {
  // mlx5 writes a large table in chunks of this many entries, through one buffer.
  constexpr std::size_t chunk = 131064;
  const buffer memory = allocate_system((chunk + 2 * block) * page, folio_size::small);
  std::ranges::fill(memory.bytes().first(block * page), std::byte{0xa5});
  const memory_region region = memory_region::on_demand(adapter_->pd, memory.bytes());
  const byte_span absent = memory.bytes().subspan(chunk * page, block * page);
  registered_buffer copy = pinned_buffer(absent.size());

  link_->requester.post_read(copy.region->local(copy.bytes()), region.remote(absent));
  link_->sends.next();

  compare_bytes(copy.bytes(), absent, address_of(absent), "the NIC");
}

}  // namespace
}  // namespace hmm_p2p::test
