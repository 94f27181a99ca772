// SPDX-License-Identifier: GPL-2.0
// Drivers, processes and allocations that go away at a bad moment.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"
#include "support/background_call.hpp"
#include "support/fault_trap.hpp"
#include "support/traffic.hpp"
#include "support/worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <sstream>

namespace hmm_p2p::test {
namespace {

void tell_driver(const std::string& action, const std::string& address) {
  write_file("/sys/bus/pci/drivers/testgpu/" + action, address);
}

/// The address ranges of the test GPUs' private pages, which are not inside any other range.
std::string pagemap_ranges() {
  std::istringstream lines(read_file("/proc/iomem"));
  std::string ranges;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(' ') && line.ends_with(" : testgpu")) ranges += line + '\n';
  }
  return ranges;
}

class Disruption : public VerbsTestWith<region_kind> {
 protected:
  static constexpr std::size_t cells = 32;
  static constexpr std::size_t enough_rounds = 10;

  static void await_rounds(const worker& rounds) {
    const std::size_t goal = rounds.steps() + enough_rounds;
    ASSERT_TRUE(eventually([&] { return rounds.steps() >= goal || rounds.failed(); }));
  }

  /// 2 MiB in one folio, and the rest in small ones.
  arena gpu_arena() {
    arena memory(huge_page_size + 256 * page, cells, folio_size::huge);
    place(memory, *gpu_, {});
    return memory;
  }

  void expect_all_works_again() {
    registered_buffer fresh = gpu_buffer(4 * page, GetParam());
    expect_write_works(fresh.all());
  }
};

TEST_P(Disruption, TransfersGoOnInRamWhenTheGpuIsUnbound) {
  const std::string address = gpu_->info().pci_address;
  arena memory = gpu_arena();
  traffic load(*adapter_, memory, GetParam(), 1);
  worker rounds([&] {
    load.start_round();
    load.finish_round();
  });
  const nic_counters at_start = model_.counters();
  await_rounds(rounds);
  EXPECT_EQ((model_.counters() - at_start).peer_bytes() > 0, has_route());

  tell_driver("unbind", address);
  const nic_counters at_unbind = model_.counters();
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
  await_rounds(rounds);
  EXPECT_EQ((model_.counters() - at_unbind).peer_bytes(), 0U);
  EXPECT_THROW(gpu_->touch(memory.bytes()), error);

  gpu_.reset();
  tell_driver("bind", address);
  gpu_ = open_gpu(address);
  gpu_->migrate(memory.bytes());
  await_rounds(rounds);
  rounds.stop();
  EXPECT_EQ((model_.counters() - at_unbind).peer_bytes() > 0, has_route());
  expect_right_bytes(memory);
}

// An alias that stayed with the pagemap would send the NIC to the VRAM of the GPU that had it. The
// NIC would read back what it wrote there, so the pagemap's new GPU has to look.
TEST_P(Disruption, AnIdlePagemapIsHandedToAnotherGpu) {
  const std::string keep_pagemap = "/sys/module/testgpu/parameters/keep_pagemap";
  if (!exists(keep_pagemap)) GTEST_SKIP() << "this flavour of testgpu keeps no pagemap";
  const std::string first = gpu_->info().pci_address;
  const std::string second = open_gpu(half_window_gpu)->info().pci_address;
  arena memory = gpu_arena();
  traffic load(*adapter_, memory, GetParam(), 3);
  tell_driver("unbind", second);
  const std::string ranges = pagemap_ranges();
  EXPECT_NE(ranges, "");

  const auto hand_over = [&](const std::string& from, const std::string& to) {
    SCOPED_TRACE("from " + from + " to " + to);
    const scoped_setting keep(keep_pagemap, "Y");
    worker rounds([&] {
      load.start_round();
      load.finish_round();
    });
    await_rounds(rounds);
    gpu_.reset();
    tell_driver("unbind", from);
    tell_driver("bind", to);
    EXPECT_EQ(pagemap_ranges(), ranges);

    gpu_ = open_gpu(to);
    gpu_->migrate(memory.bytes());
    const nic_counters at_arrival = model_.counters();
    await_rounds(rounds);
    rounds.stop();
    EXPECT_EQ((model_.counters() - at_arrival).peer_bytes() > 0, has_route());
    expect_right_bytes(memory);
  };
  hand_over(first, second);
  hand_over(second, first);
  tell_driver("bind", second);
}

TEST_P(Disruption, GpuPagesOutliveTheNicDriver) {
  arena memory = gpu_arena();
  {
    registered_buffer idle = gpu_buffer(4 * page);
    expect_write_works(idle.all());
    {
      traffic load(*adapter_, memory, GetParam(), 2);
      bool finished = true;
      // A step also ends when its round times out, as it must once the NIC has gone.
      std::atomic<std::size_t> finished_rounds = 0;
      worker rounds([&] {
        if (finished) load.start_round();
        finished = load.finish_round(std::chrono::milliseconds(100));
        if (finished) ++finished_rounds;
      });
      ASSERT_TRUE(eventually([&] { return finished_rounds >= enough_rounds || rounds.failed(); }));
      ASSERT_FALSE(rounds.failed());

      run_program({"rmmod", "mlx5_ib", "mlx5_core"});
      try {
        rounds.stop();
      } catch (const error& failure) {
        EXPECT_NE(failure.code(), EILSEQ) << failure.what();
      }
    }
    expect_residency(idle.all());
    expect_right_bytes(idle);
  }
  if (has_route()) {
    EXPECT_EQ(residency_of(memory.bytes()), all_on_gpu(memory.bytes()));
  }
  // The last round may have been cut short, but only inside its cells' message areas.
  for (const cell& each : memory.cells()) {
    gpu_->read(memory.expected(each.messages), each.messages, in_place);
  }
  memory.verify_with_cpu(memory.bytes());

  link_.reset();
  adapter_.reset();
  shared_adapter().reset();
  run_program({"modprobe", "mlx5_ib"});
  ASSERT_TRUE(eventually([] { return !list_devices().empty(); }));
  adapter_ = shared_adapter();
  link_ = std::make_unique<loopback>(*adapter_);
  expect_all_works_again();
}

TEST_P(Disruption, AProcessIsKilledInsideAFault) {
  constexpr std::size_t half = 4 * huge_page_size;
  constexpr int wanted_hits = 3;
  constexpr int max_attempts = 20;
  const auto fault_for_long = [kind = GetParam()] {
    const adapter nic(lab_nic);
    const auto owner = open_gpu(first_gpu());
    loopback link(nic);
    const buffer memory = allocate_system(2 * half, folio_size::small);
    const memory_region region = register_odp(nic.pd, kind, memory.bytes());
    for (std::size_t at = 0; at < memory.size(); at += half / 8) {
      owner->migrate(memory.bytes().subspan(at, 16 * page));
    }
    link.requester.post_write(region.local(memory.bytes().first(half)),
                              region.remote(memory.bytes().last(half)));
    return ::pause() == 0;
  };

  const auto queue_pairs = [] {
    return std::ranges::count(run_program({"rdma", "resource", "show", "qp"}), '\n');
  };
  const auto queue_pairs_before = queue_pairs();

  int hits = 0;
  for (int attempt = 0; attempt < max_attempts && hits < wanted_hits; ++attempt) {
    const nic_counters before = model_.counters();
    child_process victim(fault_for_long);
    const std::uint64_t faults = 1 + attempt % 2;
    ASSERT_TRUE(eventually([&] { return (model_.counters() - before).page_faults >= faults; }));
    victim.kill();
    const nic_counters seen = model_.counters() - before;
    if (seen.payload_to_peer + seen.payload_to_ram < half) ++hits;
    // The fault holds the address space, and so the connection, for a while after the death.
    ASSERT_TRUE(eventually([&] { return queue_pairs() == queue_pairs_before; }));
  }

  EXPECT_EQ(hits, wanted_hits) << "the other writes had finished before the kill";
  expect_all_works_again();
}

// The fault is held from before the deregistration starts until that can get no further. A handler
// that then goes on with a freed region shows as a report from the guest's kernel.
TEST_P(Disruption, ARegionIsDeregisteredInsideAFault) {
  constexpr std::size_t pages = 16;
  registered_buffer source = pinned_buffer(pages * page);

  // In the memory scheme, a fault names an implicit region's null key until it has a child.
  for (const bool has_mapping : {false, true}) {
    SCOPED_TRACE(has_mapping ? "with a page mapped" : "with no page mapped");
    loopback link(*adapter_);
    registered_buffer target = empty_buffer(pages * page, GetParam());
    if (has_mapping) target.region->prefetch(target.pages(0).bytes);
    // Declared first, so that the trap opens before a failed test waits for the call.
    std::optional<background_call> deregistration;
    fault_trap trap(target.pages(pages - 1).bytes);

    post(link, operation::write, source.all(), target.all());
    ASSERT_TRUE(eventually([&] { return trap.holds_a_fault(); }));
    deregistration.emplace([&] { target.region.reset(); });
    ASSERT_TRUE(eventually(
        [&] { return deregistration->has_returned() || deregistration->is_stuck_in_an_ioctl(); }));
    ASSERT_TRUE(trap.holds_a_fault()) << "the fault ended before the deregistration had met it";
    EXPECT_FALSE(deregistration->has_returned()) << "it did not wait for the fault's handler";

    trap.release();
    deregistration.reset();
    std::array<ibv_wc, 1> completion{};
    EXPECT_EQ(link.sends.wait(completion).size(), 1U);
  }

  expect_all_works_again();
}

// If new faults could hold the region, they would keep it until a link had done all of its writes.
TEST_P(Disruption, OverlappingFaultsDoNotHoldOffDeregistration) {
  constexpr std::size_t size = huge_page_size;
  constexpr std::size_t writers = 12;
  constexpr std::size_t writes = 32;
  registered_buffer source = pinned_buffer(size);
  const auto memory = allocate_system(writers * writes * size, folio_size::small);
  std::optional region(register_odp(adapter_->pd, GetParam(), memory.bytes()));
  std::deque<loopback> links;
  for (std::size_t i = 0; i < writers; ++i) links.emplace_back(*adapter_);

  const nic_counters before = model_.counters();
  for (std::size_t i = 0; i < writers * writes; ++i) {
    links[i % writers].requester.post_write(source.region->local(source.bytes()),
                                            region->remote(memory.bytes().subspan(i * size, size)));
  }
  ASSERT_TRUE(eventually([&] { return (model_.counters() - before).page_faults >= writers; }));
  region.reset();

  for (loopback& link : links) {
    std::array<ibv_wc, 1> last{};
    for (std::size_t i = 0; i < writes; ++i) ASSERT_EQ(link.sends.wait(last).size(), 1U);
    EXPECT_NE(last.front().status, IBV_WC_SUCCESS);
  }
}

INSTANTIATE_TEST_SUITE_P(, Disruption, each_region_kind, testing::PrintToStringParamName());

class DisruptionOfAllocations : public VerbsTestWith<region_kind> {
 protected:
  static constexpr std::size_t pages = 12;

  void SetUp() override {
    if (!exists(fail_nth_path)) GTEST_SKIP() << "the kernel lacks CONFIG_FAULT_INJECTION";
    const auto set = [&](const std::string& knob, const char* value) {
      settings_.push_back(std::make_unique<scoped_setting>("/sys/kernel/debug/" + knob, value));
    };
    for (const std::string allocator : {"failslab/", "fail_page_alloc/"}) {
      set(allocator + "ignore-gfp-wait", "N");
      set(allocator + "verbose", "0");
    }
    set("fail_page_alloc/ignore-gfp-highmem", "N");
    set("fail_page_alloc/min-order", "0");
  }

  /// Runs `action` with the kernel's `nth` allocation failing. False if it made fewer.
  bool fails_allocation(int nth, const std::function<void()>& action) {
    const file_descriptor knob(fail_nth_path, O_RDWR);
    const std::string count = std::to_string(nth);
    std::array<char, 16> left{};
    EXPECT_GT(::pwrite(knob.get(), count.data(), count.size(), 0), 0);
    try {
      action();
    } catch (const error&) {
      ++refusals_;
    }
    const ssize_t got = ::pread(knob.get(), left.data(), left.size(), 0);
    EXPECT_GT(::pwrite(knob.get(), "0", 1, 0), 0);
    return got > 0 && left[0] == '0';
  }

  /// Pages on the GPU, with one in RAM and one absent among them.
  registered_buffer mixed_buffer() {
    registered_buffer memory = gpu_buffer(pages * page, GetParam());
    touch_with_cpu(memory.pages(3).bytes);
    discard(memory.pages(7).bytes);
    return memory;
  }

  void sweep(const std::function<void(registered_buffer&)>& action) {
    registered_buffer source = pinned_buffer(pages * page);
    int nth = 0;
    for (bool injected = true; injected && !HasFailure();) {
      SCOPED_TRACE(testing::Message() << "allocation " << ++nth);
      registered_buffer memory = mixed_buffer();
      injected = fails_allocation(nth, [&] { action(memory); });

      transfer(operation::write, source.all(), memory.all());
      expect_right_bytes(memory);
      EXPECT_EQ(residency_of(memory.bytes()).device, has_route() ? pages - 2 : 0);
    }
    EXPECT_GT(nth, 1);
    std::printf("%d allocations failed in turn; %d of them failed the call\n", nth - 1, refusals_);
  }

 private:
  static constexpr const char* fail_nth_path = "/proc/thread-self/fail-nth";

  std::vector<std::unique_ptr<scoped_setting>> settings_;
  int refusals_ = 0;
};

TEST_P(DisruptionOfAllocations, InRegistration) {
  sweep([&](registered_buffer& memory) {
    memory.region =
        std::make_shared<memory_region>(register_odp(adapter_->pd, GetParam(), memory.bytes()));
  });
}

TEST_P(DisruptionOfAllocations, InPrefetch) {
  sweep([](registered_buffer& memory) { memory.region->prefetch(memory.bytes()); });
}

INSTANTIATE_TEST_SUITE_P(, DisruptionOfAllocations, each_region_kind,
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hmm_p2p::test
