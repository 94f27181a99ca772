// SPDX-License-Identifier: GPL-2.0
// A read-only entry for a GPU page that this process alone owns becomes writable where it is.
#include <hmm_p2p/error.hpp>

#include "shaped_fixture.hpp"
#include "support/fault_trap.hpp"
#include "support/forked_copy.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace hmm_p2p::test::sole_owner_tests {
namespace {

constexpr std::size_t written_page = 37;

/// A fork that has left this address space for another program, and lives on in that.
class executed_child {
 public:
  executed_child() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("create a pipe");
    output_ = file_descriptor(ends[0]);
    {
      const file_descriptor input(ends[1]);
      child_.emplace([&] {
        return ::dup2(input.get(), STDOUT_FILENO) >= 0 && ::execlp("yes", "yes", nullptr) == 0;
      });
    }
    char first = 0;
    if (::read(output_.get(), &first, 1) != 1) throw error(ENOEXEC, "`yes` did not run");
  }

 private:
  file_descriptor output_;
  std::optional<child_process> child_;
};

class SoleOwner : public ShapedTest {
 protected:
  /// `write_protect` runs before each kind of store, and so also revokes the last one's mapping.
  void expect_stores_stay(const std::function<void(registered_buffer&)>& write_protect) {
    registered_buffer memory = shaped_buffer();
    for (const store_kind how : all_stores) {
      SCOPED_TRACE(testing::PrintToString(how));
      gpu_->migrate(memory.bytes());
      write_protect(memory);
      ASSERT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes())) << "before the store";
      const side to = target_of(how, memory, written_page);

      const activity seen = expect_store_in_place(how, to);

      EXPECT_GE(seen.nic.page_faults, 1U);
      EXPECT_EQ(store(how, to).nic.page_faults, 0U);
      expect_residency(to);
      memory.verify_with(*gpu_, memory.pages(written_page - 1, 5).bytes);
    }
    memory.verify_with_cpu(memory.bytes());
  }

  /// Writes to `to`, and releases the trap once that holds the write.
  void expect_trapped(fault_trap& trap, const side& to) {
    const nic_counters before = model_.counters();
    nic_counters seen;
    post_store(store_kind::rdma_write, to);
    ASSERT_TRUE(eventually([&] {
      seen = model_.counters() - before;
      return trap.holds_a_fault() || seen.payload_to_peer + seen.payload_to_ram == to.bytes.size();
    }));
    EXPECT_TRUE(trap.holds_a_fault()) << "the write went past userfaultfd";
    EXPECT_EQ(seen.payload_to_peer, 0U);

    trap.release();
    finish_store(store_kind::rdma_write);
  }
};

TEST_P(SoleOwner, AfterMprotectAndBack) {
  expect_stores_stay([](registered_buffer& memory) { protect_and_unprotect(memory.bytes()); });
}

// This leaves a huge folio mapped by small entries, some of them writable.
TEST_P(SoleOwner, AfterMprotectOfAPart) {
  expect_stores_stay(
      [](registered_buffer& memory) { protect_and_unprotect(memory.pages(30, 9).bytes); });
}

TEST_P(SoleOwner, AfterAChildHasExited) {
  expect_stores_stay([](registered_buffer&) { fork_and_reap(); });
}

TEST_P(SoleOwner, AfterMprotectOfAPartAndAChildThatHasExited) {
  expect_stores_stay([](registered_buffer& memory) {
    protect_and_unprotect(memory.pages(3, 2).bytes);
    fork_and_reap();
  });
}

TEST_P(SoleOwner, BesideAChildThatRunsAnotherProgram) {
  std::optional<executed_child> child;
  expect_stores_stay([&](registered_buffer&) { child.emplace(); });
}

TEST_P(SoleOwner, WhenThePagesWereReadOnlyInRam) {
  expect_stores_stay([&](registered_buffer& memory) {
    gpu_->evict(memory.bytes());
    fork_and_reap();
    (void)gpu_->checksum(memory.bytes());
  });
}

// The child's exit raises no invalidation here, so the NIC still has its read-only entries.
TEST_P(SoleOwner, AfterAChildThatLivedThroughARead) {
  registered_buffer memory = shaped_buffer();
  const side to = target_of(store_kind::rdma_write, memory, written_page);
  {
    const forked_copy child(memory);
    expect_load_in_place(operation::read, to);
  }

  expect_store_in_place(store_kind::rdma_write, to);

  expect_residency(to);
  expect_right_bytes(memory);
}

TEST_P(SoleOwner, AdviceToWriteIsEnough) {
  registered_buffer memory = shaped_buffer();
  fork_and_reap();

  memory.region->prefetch(memory.bytes(), prefetch_advice::write);

  expect_residency(memory.all());
  EXPECT_EQ(expect_store_in_place(store_kind::rdma_write, memory.pages(40, 16)).nic.page_faults,
            0U);
  expect_right_bytes(memory);
}

TEST_P(SoleOwner, UserfaultfdStillSeesTheWrite) {
  registered_buffer memory = shaped_buffer();
  const side to = target_of(store_kind::rdma_write, memory, written_page);
  expect_store_in_place(store_kind::rdma_write, to);
  fault_trap trap(memory.bytes(), trap_kind::writes);
  // On a page in RAM, any fault of a writable region is a write.
  if (has_route()) expect_load_in_place(operation::read, to);

  expect_trapped(trap, to);
  expect_right_bytes(memory);
}

// The fault that fills the hole goes on over the pages after it, which the walk has not looked at.
TEST_P(SoleOwner, UserfaultfdStillSeesAWriteThatStartsInAHole) {
  registered_buffer memory = shaped_buffer();
  discard(memory.pages(written_page).bytes);
  fault_trap trap(memory.bytes(), trap_kind::writes);

  expect_trapped(trap, memory.pages(written_page, 3));
  expect_right_bytes(memory);
}

INSTANTIATE_TEST_SUITE_P(, SoleOwner, each_buffer_shape, buffer_shape_name);

}  // namespace
}  // namespace hmm_p2p::test::sole_owner_tests
