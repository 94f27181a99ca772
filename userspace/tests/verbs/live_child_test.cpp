// SPDX-License-Identifier: GPL-2.0
// A GPU page that a live child shares is read where it is, and is never written there.
#include "shaped_fixture.hpp"
#include "support/fault_trap.hpp"
#include "support/forked_copy.hpp"
#include "support/worker.hpp"

#include <algorithm>
#include <model_registers.hpp>

#include <deque>

namespace hmm_p2p::test::live_child_tests {
namespace {

class LiveChild : public ShapedTest {
 protected:
  static constexpr std::size_t readers = 6;

  void expect_store_misses_the_child(store_kind how, registered_buffer& memory,
                                     forked_copy& child) {
    constexpr std::uint64_t most_faults_for_a_page = 5;
    const side to = target_of(how, memory, 37);

    const activity seen = store(how, to);

    expect_only_these_migrated(seen, to);
    EXPECT_LE(seen.nic.page_faults, most_faults_for_a_page * all_in_ram(to.bytes).ram);
    EXPECT_TRUE(child.is_unchanged());
    expect_right_bytes(memory);
  }

  /// Each link reads `from` into a place of its own, and `meanwhile` runs once all have started.
  activity read_on_all_links(const side& from, const std::function<void()>& meanwhile) {
    while (links_.size() < readers) links_.emplace_back(*adapter_);
    const activity seen = measure([&] {
      for (std::size_t i = 0; i < readers; ++i) {
        post(links_[i], operation::read, from, landing_.part(i * 4 * page, from.bytes.size()));
      }
      meanwhile();
      for (loopback& link : links_) link.sends.next();
    });
    landing_.verify_with_cpu(landing_.bytes());
    return seen;
  }

  /// An event that comes after another link's fault has mapped its page looks like a write's. The
  /// page then migrates, which is a stated limit, and only the bytes can be checked.
  static std::uint64_t late_faults() {
    return mlx5_model::ModelRegisters::open(lab_nic).value().read(mlx5_model::Counter::late_faults);
  }

 private:
  registered_buffer landing_ = pinned_buffer(readers * 4 * page);
  std::deque<loopback> links_;
};

// An atomic's operand has up to 256 bytes, so the length of a short read does not tell it from one.
TEST_P(LiveChild, ReadsOfEveryKindAndLengthStay) {
  constexpr std::array<std::size_t, 6> lengths{1, 8, 256, 257, page, 3 * page + 17};
  registered_buffer memory = shaped_buffer();
  forked_copy child(memory);

  std::size_t next_page = 1;
  for (const operation op : all_loads) {
    for (const std::size_t length : lengths) {
      SCOPED_TRACE(testing::PrintToString(op) + " of " + std::to_string(length) + " bytes");
      const side from = memory.part(next_page * page + 8, length);
      next_page += all_on_gpu(from.bytes).device;

      EXPECT_GE(expect_load_in_place(op, from).nic.page_faults, maps_neighbours() ? 0U : 1U);
      EXPECT_EQ(expect_load_in_place(op, from).nic.page_faults, 0U);
    }
  }

  expect_residency(memory.pages(1, next_page - 1));
  EXPECT_TRUE(child.is_unchanged());
}

// All but the first handler find the pages readable already, as the handler of a write would.
TEST_P(LiveChild, ReadsStayWhenTheirFaultsAreOpenTogether) {
  registered_buffer memory = shaped_buffer(unit() + page);
  const side shared = memory.part(unit() - 3 * page, 3 * page);
  const side hole = memory.part(unit(), page);
  discard(hole.bytes);
  std::ranges::fill(memory.expected(hole.bytes), std::byte{0});
  forked_copy child(memory);
  fault_trap trap(hole.bytes);

  const nic_counters before = model_.counters();
  const std::uint64_t late_at_first = late_faults();
  const activity seen = read_on_all_links(memory.part(unit() - 3 * page, 4 * page), [&] {
    EXPECT_TRUE(eventually([&] {
      return trap.holds_a_fault() && (model_.counters() - before).page_faults >= readers;
    }));
    trap.release();
  });

  if (late_faults() == late_at_first) {
    expect_path(seen, readers * shared.bytes.size(), readers * 5 * page);
    EXPECT_EQ(residency_of(memory.bytes().first(unit())).device == unit() / page, has_route());
  }
  EXPECT_TRUE(child.is_unchanged());
}

TEST_P(LiveChild, ReadsStayWhenTheirFaultsRace) {
  registered_buffer memory = shaped_buffer();
  forked_copy child(memory);
  const std::uint64_t late_at_first = late_faults();

  for (std::size_t first = 0; first < 64; first += 4) {
    const side from = memory.part(first * page + 1, first % 8 == 0 ? 64 : 3 * page);
    const std::size_t bytes = readers * from.bytes.size();
    const activity seen = read_on_all_links(from, [] {});
    if (late_faults() != late_at_first) continue;
    expect_path(seen, bytes, bytes);
    expect_residency(from);
  }

  EXPECT_TRUE(child.is_unchanged());
}

// mlx5 writes its entries in blocks of eight. A read that faults because its entry was cleared with
// a neighbour's looks like a write to a page that is mapped read-only.
TEST_P(LiveChild, ReadsStayAfterANeighboursInvalidation) {
  registered_buffer memory = shaped_buffer();
  forked_copy child(memory);
  expect_load_in_place(operation::read, memory.pages(8, 8));

  discard(memory.pages(11).bytes);

  expect_load_in_place(operation::read, memory.pages(8, 3));
  expect_load_in_place(operation::read, memory.pages(12, 4));
  if (has_route()) {
    // A prefetch window fills the hole.
    const residency pages = residency_of(memory.bytes());
    EXPECT_EQ(pages.device, unit() / page - 1);
    EXPECT_EQ(pages.absent + (maps_neighbours() ? pages.ram : 0), 1U);
  }
  EXPECT_TRUE(child.is_unchanged());
}

TEST_P(LiveChild, AStoreMigratesOnlyItsOwnPages) {
  for (const store_kind how : all_stores) {
    SCOPED_TRACE(testing::PrintToString(how));
    registered_buffer memory = shaped_buffer();
    forked_copy child(memory);

    expect_store_misses_the_child(how, memory, child);
  }
}

// It is up to the GPU's driver, since HMM takes no write fault for a page's owner.
TEST_P(LiveChild, TheGpusOwnWriteMissesTheChild) {
  registered_buffer memory = shaped_buffer();
  forked_copy child(memory);

  memory.fill_with(*gpu_);

  expect_right_bytes(memory);
  EXPECT_TRUE(child.is_unchanged());
}

TEST_P(LiveChild, AStoreAfterAReadMissesTheChild) {
  registered_buffer memory = shaped_buffer();
  forked_copy child(memory);
  expect_load_in_place(operation::read, memory.pages(32, 16));

  expect_store_misses_the_child(store_kind::rdma_write, memory, child);
}

// An implicit region has a key for each GiB, and the handler learns of each part separately.
TEST_P(LiveChild, AMessageMayCrossAGibibyte) {
  for (const bool reads_first : {true, false}) {
    SCOPED_TRACE(reads_first ? "after a read" : "with nothing mapped");
    mirrored_buffer memory(allocate_between_gibibytes(unit(), unit(), folios()));
    const memory_region region = register_odp(adapter_->pd, kind(), memory.bytes());
    place(memory, *gpu_, {});
    const side across{memory, region, memory.bytes().subspan(unit() - page - 1, 3 * page)};
    forked_copy child(memory);
    if (reads_first) {
      expect_load_in_place(operation::read, across);
      expect_residency(across);
    }

    const activity seen = store(store_kind::rdma_write, across);

    EXPECT_EQ(seen.nic.payload_to_peer, 0U);
    EXPECT_EQ(residency_of(memory.bytes()).ram, is_huge() ? 2 * unit() / page : 4);
    EXPECT_TRUE(child.is_unchanged());
    expect_right_bytes(memory);
  }
}

// A page that is absent would explain the fault of a read, but not one so far ahead of the packet.
TEST_P(LiveChild, AWriteEndsThoughItsLastPageKeepsMoving) {
  registered_buffer source = pinned_buffer(unit() + page);
  registered_buffer memory = shaped_buffer(unit() + page);
  forked_copy child(memory);
  worker mover([&, last = memory.bytes().last(page)] {
    gpu_->evict(last);
    gpu_->migrate(last);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  ASSERT_TRUE(eventually([&] { return mover.steps() > 0 || mover.failed(); }));

  transfer(operation::write, source.all(), memory.all());

  mover.stop();
  EXPECT_TRUE(child.is_unchanged());
  expect_right_bytes(memory);
}

TEST_P(LiveChild, APageThatWasMadeWritableIsSharedAgain) {
  registered_buffer memory = shaped_buffer();
  fork_and_reap();
  expect_store_in_place(store_kind::rdma_write, memory.pages(32, 16));
  forked_copy child(memory);

  expect_store_misses_the_child(store_kind::rdma_write, memory, child);
}

// The child maps a huge folio by small entries only if the parent did so at the fork.
TEST_P(LiveChild, NeitherMprotectNorASiblingsExitUnsharesAPage) {
  for (const bool splits_first : {false, true}) {
    SCOPED_TRACE(splits_first ? "split before the fork" : "split after the fork");
    registered_buffer memory = shaped_buffer();
    if (splits_first) protect_and_unprotect(memory.pages(30, 16).bytes);
    forked_copy child(memory);
    protect_and_unprotect(memory.pages(30, 16).bytes);
    fork_and_reap();
    const side to = target_of(store_kind::rdma_write, memory, 37);

    EXPECT_EQ(store(store_kind::rdma_write, to).nic.payload_to_peer, 0U);

    EXPECT_TRUE(child.is_unchanged());
    expect_right_bytes(memory);
  }
}

INSTANTIATE_TEST_SUITE_P(, LiveChild, each_buffer_shape, buffer_shape_name);

}  // namespace
}  // namespace hmm_p2p::test::live_child_tests
