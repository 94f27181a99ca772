// SPDX-License-Identifier: GPL-2.0
// What an ODP region takes from the kernel and the NIC, and for how long. These tests use RAM
// alone.
#include "fixture.hpp"
#include "support/address_space.hpp"
#include "support/kernel_trace.hpp"

#include <unistd.h>
#include <model_registers.hpp>

#include <sstream>
#include <thread>

namespace hmm_p2p::test::footprint_tests {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// The size of every area in a trace of vmalloc, however briefly it was kept.
std::int64_t bytes_in(const kernel_trace& trace) {
  std::istringstream words(trace.text());
  std::int64_t total = 0;
  for (std::string word; words >> word;) {
    if (word.starts_with("size=")) total += std::stoll(word.substr(word.find('=') + 1));
  }
  return total;
}

std::int64_t vmalloc_in_use() {
  const std::string meminfo = read_file("/proc/meminfo");
  return std::stoll(meminfo.substr(meminfo.find(':', meminfo.find("VmallocUsed")) + 1)) * 1024;
}

using Footprint = VerbsTest;

TEST_F(Footprint, RegistrationNeedsNoSecondArray) {
  constexpr std::size_t size = 4 * child_span;
  // More than kmalloc can give.
  constexpr std::int64_t array = size / page * sizeof(std::uint64_t);
  const buffer memory = allocate_apart(size);
  const kernel_trace trace("vmalloc/alloc_vmap_area",
                           "common_pid == " + std::to_string(::gettid()));

  const std::int64_t before = vmalloc_in_use();
  const memory_region region = memory_region::on_demand(adapter_->pd, memory.bytes());
  const std::int64_t kept = vmalloc_in_use() - before;
  const std::int64_t taken = bytes_in(trace);

  ASSERT_GE(taken, array) << "the trace lacks the region's own array";
  EXPECT_LT(taken - kept, array / 2) << "it took " << taken << " bytes, and kept " << kept;
}

class ImplicitChild : public VerbsTest {
 protected:
  /// How long the kernel lets a child stay empty, less a margin for its timer.
  static constexpr auto grace = 4s;
  /// It looks at the children only once in each such period.
  static constexpr auto longest = 10s;

  registered_buffer page_of_a_new_child() {
    return {mirrored_buffer(allocate_apart(page)), region_};
  }

  [[nodiscard]] std::uint64_t children() const {
    return registers_.key(region_->get()->lkey).children;
  }
  [[nodiscard]] std::uint64_t keys() const { return registers_.read(mlx5_model::Counter::keys); }

  /// Returns the number of faults.
  std::uint64_t write_to(registered_buffer& target) {
    source_.fill_with_cpu();
    const activity seen = transfer(operation::write, source_.all(), target.all());
    target.verify_with_cpu(target.bytes());
    return seen.nic.page_faults;
  }

  mlx5_model::ModelRegisters registers_ = mlx5_model::ModelRegisters::open(lab_nic).value();
  registered_buffer source_ = pinned_buffer(page);
  std::uint64_t keys_without_region_ = keys();
  std::shared_ptr<memory_region> region_ =
      std::make_shared<memory_region>(memory_region::implicit(adapter_->pd));
};

TEST_F(ImplicitChild, IsNotRebuiltAtEachInvalidation) {
  constexpr int rounds = 10;
  registered_buffer target = page_of_a_new_child();
  int lost = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto start = clock::now();
    // The handler of a repeated event may have mapped the page again.
    EXPECT_GE(write_to(target), is_hostile() ? 0U : 1U);
    discard(target.bytes());
    std::this_thread::sleep_for(30ms);
    if (children() == 0 && clock::now() - start < grace) ++lost;
  }
  EXPECT_EQ(lost, 0) << "of " << rounds;
}

// A fault of the memory scheme names the child, so there it has to stay.
TEST_F(ImplicitChild, IsReleasedOnceItHasStayedEmpty) {
  registered_buffer refilled = page_of_a_new_child();
  registered_buffer emptied = page_of_a_new_child();
  write_to(refilled);
  write_to(emptied);
  // A prefetch window may reach into the next child.
  const std::uint64_t children_with_both = children();
  ASSERT_GE(children_with_both, 2U);
  ASSERT_LE(children_with_both, maps_neighbours() ? 4U : 2U);
  const std::uint64_t keys_with_both = keys();

  discard(refilled.bytes());
  write_to(refilled);
  const auto start = clock::now();
  discard(emptied.bytes());

  if (!uses_memory_scheme()) {
    EXPECT_TRUE(eventually([&] { return keys() < keys_with_both; }));
    EXPECT_GE(clock::now() - start, grace);
    EXPECT_EQ(children(), 1U);
  } else {
    EXPECT_FALSE(eventually([&] { return keys() < keys_with_both; }, longest + 1s));
  }
  EXPECT_EQ(write_to(refilled), 0U);
  EXPECT_GE(write_to(emptied), 1U);
  EXPECT_GE(children(), children_with_both);
  EXPECT_LE(children(), maps_neighbours() ? 4U : 2U);
}

TEST_F(ImplicitChild, GoesWithItsRegionWhileItIsEmpty) {
  registered_buffer target = page_of_a_new_child();
  write_to(target);
  discard(target.bytes());

  target.region.reset();
  region_.reset();

  EXPECT_EQ(keys(), keys_without_region_);
}

}  // namespace
}  // namespace hmm_p2p::test::footprint_tests
