// SPDX-License-Identifier: GPL-2.0
// ODP walks a range in chunks. These ranges are longer than one, and start inside a huge page.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"
#include "support/address_space.hpp"
#include "support/failure.hpp"
#include "support/fault_trap.hpp"
#include "support/soft_roce.hpp"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace hmm_p2p::test::large_range_tests {
namespace {

constexpr std::size_t chunk = 4096;
constexpr std::size_t huge = huge_page_size / page;
constexpr std::size_t pages = chunk + huge;

/// The range under test, in pages of a buffer.
constexpr std::size_t first = 37;
constexpr std::size_t count = chunk + 100;
constexpr std::size_t last = first + count - 1;

/// Short pieces: the two ends, and the seam, whether chunks are counted from the buffer's start or
/// from the range's.
constexpr std::size_t piece = 8;
constexpr std::array pieces{first, chunk - piece / 2, first + chunk - piece / 2, last + 1 - piece};

/// A prefetch ends with EBUSY once the pages that it migrates have taken a second, as they may
/// under emulation. They stay in RAM, so the next one gets further.
void repeat_while_busy(const std::function<void()>& prefetch) {
  EXPECT_TRUE(eventually([&] {
    try {
      prefetch();
      return true;
    } catch (const error& failure) {
      if (failure.code() != EBUSY) throw;
      return false;
    }
  }));
}

class LargeRangeTest : public VerbsTest {
 protected:
  /// 2 MiB folios on the GPU, but small ones around the seam, with RAM pages among those. A real
  /// driver may evict the whole 2 MiB around each of them.
  registered_buffer mixed_buffer(region_kind kind = region_kind::explicit_odp) {
    registered_buffer memory = gpu_buffer(pages * page, kind, folio_size::huge);
    for (const std::size_t index : in_ram) gpu_->evict(memory.pages(index).bytes);
    placed_ = residency_of(memory.bytes());
    EXPECT_EQ(placed_.ram + placed_.device, pages);
    EXPECT_GE(placed_.ram, in_ram.size());
    EXPECT_LE(placed_.ram, first_gpu_driver() == gpu_driver::testgpu ? in_ram.size() : 2 * huge);
    return memory;
  }

  /// Reads each piece and then writes it, so that a wrong address shows before it does harm.
  activity use_pieces(registered_buffer& memory) {
    registered_buffer other = pinned_buffer(piece * page);
    return measure([&] {
      for (const std::size_t index : pieces) {
        const side part = memory.pages(index, piece);
        transfer(operation::read, part, other.all());
        memory.verify(part.bytes, other.bytes(), "the NIC");
        other.fill_with_cpu();
        transfer(operation::write, other.all(), part);
        memory.verify_with(*gpu_, memory.pages(index - 1, piece + 2).bytes);
      }
    });
  }

  static constexpr std::array in_ram{chunk - 1, chunk + 1, first + chunk};
  residency placed_;
};

class LargeRange : public LargeRangeTest, public testing::WithParamInterface<region_kind> {
 protected:
  void expect_nothing_migrated(registered_buffer& memory) {
    if (!has_route()) return;
    EXPECT_EQ(residency_of(memory.bytes()), placed_);
  }
};

TEST_P(LargeRange, OneFaultMapsAllOfIt) {
  registered_buffer source = mixed_buffer(GetParam());
  registered_buffer target =
      empty_buffer(count * page, region_kind::explicit_odp, folio_size::huge);
  const std::size_t on_gpu = residency_of(source.pages(first, count).bytes).device;

  const activity seen = transfer(operation::write, source.pages(first, count), target.all());

  EXPECT_EQ(seen.nic.payload_from_peer, has_route() ? on_gpu * page : 0);
  // One for each end, and one more where an implicit region goes on in another child. A fault that
  // has to migrate the pages may run out of time, and a hostile card may ask for less.
  if (has_route() && !is_hostile()) {
    EXPECT_LE(seen.nic.page_faults, 3U);
  }
  expect_nothing_migrated(source);
  target.verify_with_cpu(target.bytes());
}

TEST_P(LargeRange, APrefetchMapsAllOfIt) {
  registered_buffer memory = mixed_buffer(GetParam());

  repeat_while_busy([&] { memory.region->prefetch(memory.pages(first, count).bytes); });

  EXPECT_EQ(use_pieces(memory).nic.page_faults, 0U);
  expect_nothing_migrated(memory);
}

INSTANTIATE_TEST_SUITE_P(, LargeRange, each_region_kind, testing::PrintToStringParamName());

using LargeWalk = LargeRangeTest;

TEST_F(LargeWalk, APrefetchThatFailsAtTheEndLeavesNoStaleEntry) {
  registered_buffer memory = mixed_buffer();
  protect(memory.pages(last).bytes, PROT_NONE);
  const auto prefetch = [&] { memory.region->prefetch(memory.pages(first, count).bytes); };
  EXPECT_TRUE(fails_with([&] { repeat_while_busy(prefetch); }, EFAULT, "prefetch"));
  protect(memory.pages(last).bytes, PROT_READ | PROT_WRITE);

  gpu_->evict(memory.pages(first).bytes);

  use_pieces(memory);
}

TEST_F(LargeWalk, TheStartMayMoveWhileAFaultWaitsAtTheEnd) {
  registered_buffer source = mixed_buffer();
  registered_buffer target =
      empty_buffer(count * page, region_kind::explicit_odp, folio_size::huge);
  const byte_span hole = source.pages(last).bytes;
  discard(hole);
  std::ranges::fill(source.expected(hole), std::byte{0});
  fault_trap trap(hole);

  link_->requester.post_write(source.region->local(source.pages(first, count).bytes),
                              target.region->remote(target.bytes()));
  ASSERT_TRUE(eventually([&] { return trap.holds_a_fault(); }));
  // Only its old place has the old bytes. A hostile card may have sent them already.
  const byte_span moved = source.pages(first + 1).bytes;
  touch_with_cpu(moved);
  if (!is_hostile()) {
    std::ranges::reverse(moved);
    std::ranges::reverse(source.expected(moved));
  }
  trap.release();
  link_->sends.next();

  expect_copy(source.pages(first, count), target.all());
  target.verify_with_cpu(target.bytes());
}

using LargeRegistration = LargeRangeTest;

TEST_F(LargeRegistration, MapsWhatIsPresent) {
  registered_buffer memory = mixed_buffer();

  *memory.region =
      register_odp(adapter_->pd, region_kind::explicit_odp, memory.pages(first, count).bytes);

  EXPECT_EQ(use_pieces(memory).nic.page_faults == 0, has_route());
}

TEST_F(LargeRegistration, WithHugetlbPages) {
  const scoped_setting pool("/proc/sys/vm/nr_overcommit_hugepages", std::to_string(pages / huge));
  void* start = ::mmap(nullptr, pages * page, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
  ASSERT_NE(start, MAP_FAILED);
  registered_buffer memory(mirrored_buffer({{static_cast<std::byte*>(start), pages * page},
                                            [](std::byte* at) { ::munmap(at, pages * page); }}),
                           nullptr);
  memory.fill_with_cpu();
  memory.region = std::make_shared<memory_region>(
      memory_region::on_demand(adapter_->pd, memory.bytes(), test_access | IBV_ACCESS_HUGETLB));

  EXPECT_EQ(use_pieces(memory).nic.page_faults, 0U);
}

/// rxe shares the walk, and faults packet by packet, so only these two calls are long.
class LargeRangeOnSoftRoce : public LargeRangeTest {
 protected:
  soft_roce rxe_;

  void SetUp() override {
    link_.reset();
    adapter_ = std::make_shared<adapter>(soft_roce::name);
    link_ = std::make_unique<loopback>(*adapter_);
  }

  void TearDown() override {
    link_.reset();
    adapter_.reset();
    LargeRangeTest::TearDown();
  }

  /// rdma-core's provider for rxe has no ibv_advise_mr(), so this asks the kernel itself.
  static void prefetch(const memory_region& region, const ibv_sge& segment,
                       prefetch_advice advice) {
    const auto attribute = [](std::uint16_t id, std::uint16_t length, std::uint64_t data) {
      ib_uverbs_attr made{};
      made.attr_id = id;
      made.len = length;
      made.flags = UVERBS_ATTR_F_MANDATORY;
      made.data = data;
      return made;
    };
    const std::array attributes{
        attribute(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, 0, region.get()->pd->handle),
        attribute(UVERBS_ATTR_ADVISE_MR_ADVICE, 8, static_cast<std::uint64_t>(advice)),
        attribute(UVERBS_ATTR_ADVISE_MR_FLAGS, 4, IBV_ADVISE_MR_FLAG_FLUSH),
        attribute(UVERBS_ATTR_ADVISE_MR_SGE_LIST, sizeof(segment),
                  reinterpret_cast<std::uintptr_t>(&segment))};

    ib_uverbs_ioctl_hdr header{};
    std::array<std::byte, sizeof(header) + sizeof(attributes)> command{};
    header.length = command.size();
    header.object_id = UVERBS_OBJECT_MR;
    header.method_id = UVERBS_METHOD_ADVISE_MR;
    header.num_attrs = attributes.size();
    header.driver_id = RDMA_DRIVER_RXE;
    std::memcpy(command.data(), &header, sizeof(header));
    std::memcpy(&command[sizeof(header)], attributes.data(), sizeof(attributes));
    if (::ioctl(region.get()->context->cmd_fd, RDMA_VERBS_IOCTL, command.data()) != 0) {
      throw_errno("prefetch a region of rxe");
    }
  }
};

TEST_F(LargeRangeOnSoftRoce, Registration) {
  registered_buffer memory =
      empty_buffer(pages * page, region_kind::explicit_odp, folio_size::huge);
  memory.fill_with_cpu();

  *memory.region =
      register_odp(adapter_->pd, region_kind::explicit_odp, memory.pages(first, count).bytes);

  use_pieces(memory);
}

TEST_F(LargeRangeOnSoftRoce, Prefetch) {
  registered_buffer memory = mixed_buffer();
  const byte_span range = memory.pages(first, count).bytes;

  repeat_while_busy(
      [&] { prefetch(*memory.region, memory.region->local(range), prefetch_advice::write); });

  EXPECT_EQ(residency_of(range), all_in_ram(range));
  use_pieces(memory);
}

// rxe passes a length on as an int, so these two reach the walk as huge numbers.
TEST_F(LargeRangeOnSoftRoce, ARegistrationOf3GiBIsRefused) {
  const buffer memory = allocate_apart(std::size_t{3} << 30);

  EXPECT_TRUE(fails_with([&] { (void)memory_region::on_demand(adapter_->pd, memory.bytes()); },
                         EFAULT, "register"));
}

TEST_F(LargeRangeOnSoftRoce, APrefetchOf2GiBBeyondTheRegionIsRefused) {
  registered_buffer memory = empty_buffer(piece * page);
  ibv_sge segment = memory.region->local(memory.bytes());
  segment.length = 0x8000'0000;

  EXPECT_TRUE(fails_with([&] { prefetch(*memory.region, segment, prefetch_advice::no_fault); },
                         EFAULT, "prefetch"));
}

}  // namespace
}  // namespace hmm_p2p::test::large_range_tests
