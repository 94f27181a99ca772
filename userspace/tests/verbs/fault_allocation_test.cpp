// SPDX-License-Identifier: GPL-2.0
// An allocation that fails in the driver's fault handler does not fail the queue pair.
//
// The handler runs in one of the kernel's workers. A trap on the message's first page shows which,
// and a trap on its last page ends the injection before the handler answers the NIC.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"
#include "support/address_space.hpp"
#include "support/allocation_failures.hpp"
#include "support/fault_trap.hpp"

#include <array>
#include <filesystem>

namespace hmm_p2p::test::fault_allocation_tests {
namespace {

constexpr std::size_t pages = 8;

/// The directory in /proc of the task that a trap holds.
std::string trapped_task() {
  std::string found;
  const auto search = [&] {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      found = entry.path().string() + '/';
      try {
        if (read_file(found + "wchan") == "handle_userfault") return true;
      } catch (const error&) {
        continue;  // not a task, or one that has gone
      }
    }
    return false;
  };
  if (!eventually(search)) throw error(ETIMEDOUT, "no task waits for a userfaultfd");
  return found;
}

class DisruptionOfAllocationsInAFault : public VerbsTestWith<std::tuple<region_kind, operation>> {
 protected:
  void SetUp() override {
    if (!allocation_failures::available()) GTEST_SKIP() << "the kernel lacks fault injection";
    failures_.emplace();
  }

  /// Sends a message into new memory, and calls `arm` at the first trap and `disarm` at the
  /// second. Both get the directory in /proc of the task that came to the first.
  void deliver(const std::function<void(const std::string&)>& arm,
               const std::function<void(const std::string&)>& disarm) {
    const auto [kind, op] = GetParam();
    // The handler has to make an implicit region's second child. The memory scheme would ask for
    // that in a fault of its own.
    mirrored_buffer target(allocate_apart(pages * page, uses_memory_scheme() ? 0 : 2 * page));
    const memory_region region = register_odp(adapter_->pd, kind, target.bytes());
    gpu_->migrate(target.bytes().subspan(3 * page, 2 * page));
    loopback link(*adapter_);
    fault_trap start(target.bytes().first(page));
    fault_trap end(target.bytes().last(page));

    post(link, op, source_.all(), {target, region, target.bytes()});
    const std::string handler = trapped_task();
    arm(handler);
    start.release();
    std::array<ibv_wc, 1> early{};
    EXPECT_TRUE(eventually([&] { return end.holds_a_fault() || !link.sends.poll(early).empty(); }));
    disarm(handler);
    ASSERT_TRUE(end.holds_a_fault()) << ibv_wc_status_str(early[0].status);
    end.release();

    link.sends.next();
    EXPECT_EQ(residency_of(target.bytes()).device, has_route() ? 2U : 0U);
    expect_right_bytes(target);
  }

  std::optional<allocation_failures> failures_;

 private:
  registered_buffer source_ = pinned_buffer(pages * page);
};

TEST_P(DisruptionOfAllocationsInAFault, EachInTurn) {
  int nth = 0;
  for (bool injected = true; injected;) {
    SCOPED_TRACE(testing::Message() << "allocation " << ++nth);
    injected = false;
    deliver([&](const std::string& task) { write_file(task + "fail-nth", std::to_string(nth)); },
            [&](const std::string& task) {
              injected = std::stoi(read_file(task + "fail-nth")) == 0;
              write_file(task + "fail-nth", "0");
            });
  }
  EXPECT_GT(nth, 1);
  std::printf("%d allocations failed in turn\n", nth - 1);
}

// After one failure, the memory scheme tries again with only the page that the NIC demands.
TEST_P(DisruptionOfAllocationsInAFault, OfThePageThatIsDemanded) {
  failures_->set("fail_page_alloc/task-filter", "1");
  failures_->set("fail_page_alloc/times", uses_memory_scheme() ? "2" : "1");
  failures_->set("fail_page_alloc/probability", "100");

  deliver([](const std::string& task) { write_file(task + "make-it-fail", "1"); },
          [](const std::string& task) { write_file(task + "make-it-fail", "0"); });

  EXPECT_EQ(allocation_failures::get("fail_page_alloc/times"), 0);
}

INSTANTIATE_TEST_SUITE_P(
    , DisruptionOfAllocationsInAFault,
    // The NIC reports the first as the responder, and the second with a work request.
    testing::Combine(each_region_kind, testing::Values(operation::write, operation::read)),
    [](const auto& instance) {
      return testing::PrintToString(std::get<0>(instance.param)) + '_' +
             testing::PrintToString(std::get<1>(instance.param));
    });

}  // namespace
}  // namespace hmm_p2p::test::fault_allocation_tests
