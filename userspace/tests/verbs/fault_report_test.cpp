// SPDX-License-Identifier: GPL-2.0
// Nobody has published what exactly a card reports of a page fault. Here the model takes each of
// the unkind choices. An injection for one fault scheme changes nothing in the other.
#include <hmm_p2p/error.hpp>

#include "shaped_fixture.hpp"
#include "support/forked_copy.hpp"
#include "support/memory_window.hpp"

#include <model_registers.hpp>

namespace hmm_p2p::test::fault_report_tests {
namespace {

class scoped_injection {
 public:
  explicit scoped_injection(mlx5_model::Inject what) { registers_.inject(what); }
  ~scoped_injection() { registers_.inject(mlx5_model::kInjectNothing); }

 private:
  mlx5_model::ModelRegisters registers_ = mlx5_model::ModelRegisters::open(lab_nic).value();
};

class WriteFlag : public ShapedTest {
 protected:
  /// Does not wait for a store that keeps faulting.
  activity store_with_few_faults(store_kind how, const side& to) {
    constexpr std::uint64_t too_many = 50;
    const nic_counters before = model_.counters();
    return measure([&] {
      post_store(how, to);
      nic_counters seen;
      (void)eventually([&] {
        seen = model_.counters() - before;
        return seen.page_faults >= too_many || seen.payload_to_peer + seen.payload_to_ram > 0;
      });
      if (seen.page_faults >= too_many) throw error(ELOOP, "the store faults without end");
      finish_store(how);
    });
  }

  void expect_no_dependence_on(mlx5_model::Inject lie) {
    const scoped_injection injected(lie);
    for (const store_kind how : {store_kind::rdma_write, store_kind::atomic}) {
      SCOPED_TRACE(testing::PrintToString(how));
      registered_buffer memory = shaped_buffer();
      protect_and_unprotect(memory.bytes());
      const side own = target_of(how, memory, 10);
      EXPECT_EQ(store_with_few_faults(how, own).nic.payload_to_peer,
                has_route() ? own.bytes.size() : 0);
      expect_residency(own);

      forked_copy child(memory);
      expect_load_in_place(operation::read, memory.pages(20, 3));
      const side shared = target_of(how, memory, 37);
      expect_only_these_migrated(store_with_few_faults(how, shared), shared);
      EXPECT_TRUE(child.is_unchanged());
      expect_right_bytes(memory);
    }
  }
};

TEST_P(WriteFlag, MayAlwaysBeClear) { expect_no_dependence_on(mlx5_model::kClearWriteFlag); }

TEST_P(WriteFlag, MayBeInverted) { expect_no_dependence_on(mlx5_model::kInvertWriteFlag); }

INSTANTIATE_TEST_SUITE_P(, WriteFlag, each_buffer_shape, buffer_shape_name);

/// Each buffer has three units. The messages use the first and the last page of the middle one, so
/// that the window reaches into the outer ones.
class PrefetchWindow : public ShapedTest {
 protected:
  static side first_of_middle(registered_buffer& memory) { return memory.part(unit(), page); }
  static side last_of_middle(registered_buffer& memory) {
    return memory.part(2 * unit() - page, page);
  }

  static void expect_outer_units_on_a_gpu(const registered_buffer& memory) {
    for (const byte_span outer : {memory.bytes().first(unit()), memory.bytes().last(unit())}) {
      EXPECT_EQ(residency_of(outer), all_on_gpu(outer));
    }
  }

  /// Shows that there was a window: the pages in it that have an alias need no fault of their own.
  void expect_window_was_mapped(registered_buffer& memory) {
    if (!has_route()) return;
    constexpr std::size_t reach = mlx5_model::kExtraPrefetchPages * page;
    for (const std::size_t offset : {unit() + reach, 2 * unit() - page - reach}) {
      const activity seen = expect_load_in_place(operation::read, memory.part(offset, page));
      EXPECT_EQ(seen.nic.page_faults, uses_memory_scheme() ? 0U : 1U);
    }
  }

  void expect_unreachable_pages_stay(const char* gpu_name, placement where) {
    const auto other = open_gpu(gpu_name);
    registered_buffer memory = shaped_buffer(3 * unit());
    for (const byte_span outer : {memory.bytes().first(unit()), memory.bytes().last(unit())}) {
      gpu_->evict(outer);
      other->migrate(outer, where);
    }
    expect_outer_units_on_a_gpu(memory);

    expect_store_in_place(store_kind::rdma_write, first_of_middle(memory));
    expect_store_in_place(store_kind::rdma_write, last_of_middle(memory));

    expect_window_was_mapped(memory);
    expect_outer_units_on_a_gpu(memory);
    memory.verify_with_cpu(memory.bytes());
  }

 private:
  scoped_injection wide_{mlx5_model::kWidenPrefetch};
};

TEST_P(PrefetchWindow, LeavesSharedPages) {
  registered_buffer memory = shaped_buffer(3 * unit());
  forked_copy child(memory);

  expect_load_in_place(operation::read, first_of_middle(memory));
  expect_load_in_place(operation::read, last_of_middle(memory));
  expect_window_was_mapped(memory);
  expect_outer_units_on_a_gpu(memory);

  const side written = first_of_middle(memory);
  expect_only_these_migrated(store(store_kind::rdma_write, written), written);
  store(store_kind::rdma_write, last_of_middle(memory));
  expect_outer_units_on_a_gpu(memory);
  EXPECT_TRUE(child.is_unchanged());
  expect_right_bytes(memory);
}

TEST_P(PrefetchWindow, LeavesPagesWithoutAnAlias) {
  expect_unreachable_pages_stay(windowless_gpu, {});
}

TEST_P(PrefetchWindow, LeavesPagesBeyondTheBar) {
  expect_unreachable_pages_stay(half_window_gpu, {.from_top = true});
}

TEST_P(PrefetchWindow, MayReachOutOfTheMapping) {
  registered_buffer memory = shaped_buffer();
  fork_and_reap();

  expect_store_in_place(store_kind::rdma_write, memory.pages(0));
  expect_store_in_place(store_kind::rdma_write, memory.part(unit() - page, page));

  expect_residency(memory.pages(0));
  expect_right_bytes(memory);
}

INSTANTIATE_TEST_SUITE_P(, PrefetchWindow, each_buffer_shape, buffer_shape_name);

class OuterKey : public VerbsTest {
 protected:
  /// Writes to a new GPU buffer through a memory window, and gives the completion's status.
  ibv_wc_status write_through_a_window() {
    registered_buffer source = pinned_buffer(2 * page);
    mirrored_buffer target(allocate_system(2 * page, folio_size::small));
    const memory_region region =
        memory_region::on_demand(adapter_->pd, target.bytes(), test_access | IBV_ACCESS_MW_BIND);
    place(target, *gpu_);
    const memory_window window(*adapter_, *link_, region, target.bytes());

    link_->requester.post_write(source.region->local(source.bytes()),
                                window.remote(target.bytes()));
    ibv_wc completion{};
    EXPECT_EQ(link_->sends.wait({&completion, 1}).size(), 1U);
    if (completion.status == IBV_WC_SUCCESS) {
      const side to{target, region, target.bytes()};
      expect_copy(source.all(), to);
      expect_residency(to);
    }
    expect_right_bytes(target);
    return completion.status;
  }
};

// A window's key is no region's, and the memory scheme's handler must not take it for one.
TEST_F(OuterKey, OfAMemoryWindowIsRefused) {
  EXPECT_EQ(write_through_a_window(), IBV_WC_SUCCESS);

  const scoped_injection injected(mlx5_model::kNameOuterKey);
  EXPECT_EQ(write_through_a_window(),
            uses_memory_scheme() ? IBV_WC_REM_ACCESS_ERR : IBV_WC_SUCCESS);
}

TEST_F(OuterKey, OfAnImplicitRegionIsServed) {
  const scoped_injection injected(mlx5_model::kNameOuterKey);
  registered_buffer target = gpu_buffer(8 * page, region_kind::implicit_odp);

  expect_write_works(target.pages(0, 2));
  expect_write_works(target.pages(4, 2));
}

}  // namespace
}  // namespace hmm_p2p::test::fault_report_tests
