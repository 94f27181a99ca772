// SPDX-License-Identifier: GPL-2.0
// Events that empty all of VRAM. The model zeroes it whenever the driver stops the GPU.
#include <hmm_p2p/error.hpp>

#include "rig.hpp"

#include <filesystem>

namespace hmm_p2p::test {
namespace {

/// Suspends as far as a level of /sys/power/pm_test, and resumes.
void suspend_as_far_as(const char* level) {
  const scoped_setting depth("/sys/power/pm_test", level);
  const scoped_setting delay("/sys/module/suspend/parameters/pm_test_delay", "0");
  write_file("/sys/power/state", "freeze");
}

std::string gpu_address() {
  for (const auto& entry : std::filesystem::directory_iterator(amdgpu_driver)) {
    if (exists(entry.path() / "vendor")) return entry.path().filename();
  }
  throw error(ENODEV, "amdgpu drives no GPU");
}

using Drain = VerbsTest;

TEST_F(Drain, AnEvictionOfAllVramGoesUnderTraffic) {
  arena memory = arena_on(*gpu_);
  background_traffic load(memory);
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

  EXPECT_EQ(read_file("/sys/kernel/debug/dri/" + gpu_address() + "/amdgpu_evict_vram"), "0\n");
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
  EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);
  load.stop();
  expect_right_bytes(memory);
}

// No device is suspended yet, so the connection lasts.
TEST_F(Drain, TrafficGoesOnThroughTheStartOfASuspend) {
  arena memory = arena_on(*gpu_);
  background_traffic load(memory);
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

  suspend_as_far_as("freezer");
  EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
  EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);

  gpu_->migrate(memory.bytes());
  EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
  load.stop();
  expect_right_bytes(memory);
}

// mlx5 removes its RDMA device to suspend, which ends the traffic inside some round.
TEST(Suspend, WhatTheNicWroteIsThereAfterTheResume) {
  const odp_p2p_guard switch_on(odp_p2p_enabled().has_value());
  const auto owner = open_gpu(first_gpu());
  arena settled = arena_on(*owner);
  arena busy = arena_on(*owner);
  {
    background_traffic earlier(settled);
    EXPECT_GT(earlier.peer_bytes_of_next_rounds(), 0U);
    earlier.stop();
    background_traffic cut_short(busy);
    EXPECT_GT(cut_short.peer_bytes_of_next_rounds(), 0U);

    suspend_as_far_as("devices");
    try {
      cut_short.stop();
    } catch (const error& failure) {
      EXPECT_NE(failure.code(), EILSEQ) << failure.what();
    }
  }
  EXPECT_EQ(residency_of(busy.bytes()), all_in_ram(busy.bytes()));
  EXPECT_NO_THROW(settled.verify_with_cpu(settled.bytes()));
  for (const cell& each : busy.cells()) busy.verify_with_cpu(each.cpu_word);

  ASSERT_TRUE(eventually([] { return !list_devices().empty(); }));
  owner->migrate(settled.bytes());
  background_traffic later(settled);
  EXPECT_GT(later.peer_bytes_of_next_rounds(), 0U);
  later.stop();
  settled.verify_with(*owner, settled.bytes());
}

// The driver kills each process that has the GPU open, so only an heir has pages at an unbind.
TEST(Unbind, TrafficGoesOnInRam) {
  const odp_p2p_guard switch_on(odp_p2p_enabled().has_value());
  EXPECT_TRUE(as_heir(gpu_files::closed, [](arena& memory) {
    const std::string address = gpu_address();
    background_traffic load(memory);
    EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);

    write_file(std::string(amdgpu_driver) + "unbind", address);
    EXPECT_EQ(residency_of(memory.bytes()), all_in_ram(memory.bytes()));
    EXPECT_EQ(load.peer_bytes_of_next_rounds(), 0U);

    write_file(std::string(amdgpu_driver) + "bind", address);
    const auto owner = open_gpu(address);
    owner->migrate(memory.bytes());
    EXPECT_GT(load.peer_bytes_of_next_rounds(), 0U);
    load.stop();
    memory.verify_with(*owner, memory.bytes());
  }));
}

}  // namespace
}  // namespace hmm_p2p::test
