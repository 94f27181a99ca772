// SPDX-License-Identifier: GPL-2.0
// The CUDA or HIP back end on a real GPU. Results are compared with the CPU's, and fetched by the
// runtime's own copy, not by the back end.
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/residency.hpp>

#include "runtime.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <sstream>

namespace hmm_p2p {
namespace {

using bytes = std::vector<std::byte>;

// More than one sweep of the largest grid, and more than two bounce buffers.
constexpr std::size_t buffer_size = std::size_t{10} << 20;

struct extent {
  std::size_t offset;
  std::size_t size;
};
constexpr extent extents[] = {{0, 1},    {0, 8},       {3, 5},           {1, 4099},
                              {4095, 2}, {8, 1 << 20}, {0, buffer_size}, {5, buffer_size - 11}};

bytes pattern(std::size_t size, std::uint64_t seed) {
  bytes made(size);
  fill_pattern(made, seed);
  return made;
}

bytes fetch(const_byte_span from) {
  bytes fetched(from.size());
  cuda::check(GPU_API(Memcpy)(fetched.data(), from.data(), from.size(), GPU_API(MemcpyDefault)),
              "fetch");
  return fetched;
}

void store(byte_span to, const bytes& from) {
  cuda::check(GPU_API(Memcpy)(to.data(), from.data(), from.size(), GPU_API(MemcpyDefault)),
              "store");
  cuda::check(GPU_API(DeviceSynchronize)(), "store");
}

template <typename Action>
error failure_of(const Action& action) {
  try {
    action();
  } catch (const error& failure) {
    return failure;
  }
  return {0, "no failure"};
}

bool mentions(const error& failure, std::string_view text) {
  return std::string_view(failure.what()).find(text) != std::string_view::npos;
}

TEST(Survey, ListsAGpuOrSaysWhyNot) {
  const gpu_survey found = survey_gpus();
  const auto ours = [](const std::string& text) { return text.starts_with(cuda::backend_name); };
  EXPECT_TRUE(std::ranges::any_of(found.gpus, ours, &gpu_info::name) ||
              std::ranges::any_of(found.problems, ours));
}

TEST(Survey, AGpuOnTheCpusPageTablesHasNoHmm) {
  cuda::device_properties properties{};
  properties.pageableMemoryAccess = 1;
  EXPECT_EQ(cuda::capabilities_of(properties), std::set{gpu_capability::system_memory});
  properties.pageableMemoryAccessUsesHostPageTables = 1;
  EXPECT_TRUE(cuda::capabilities_of(properties).empty());
}

class Gpu : public testing::Test {
 protected:
  void SetUp() override { gpu_ = open_gpu(std::string(cuda::backend_name) + "0"); }

  std::unique_ptr<gpu> gpu_;
};

TEST_F(Gpu, OpensByItsPciAddress) {
  EXPECT_EQ(open_gpu(gpu_->info().pci_address)->info().name, gpu_->info().name);
}

TEST_F(Gpu, NamesWhatItLacks) {
  const error counters = failure_of([&] { std::ignore = gpu_->counters(); });
  EXPECT_EQ(counters.code(), ENOTSUP);
  EXPECT_TRUE(mentions(counters, "lacks migration counters")) << counters.what();
}

TEST_F(Gpu, WithoutHmmRefusesMallocMemoryAndGoesOnWorking) {
  if (gpu_->info().has(gpu_capability::system_memory)) GTEST_SKIP() << "this GPU has HMM";
  bytes plain(4096);
  for (const error& failure :
       {failure_of([&] { std::ignore = gpu_->allocate(4096); }),
        failure_of([&] { gpu_->fill(plain, 1); }), failure_of([&] { gpu_->migrate(plain); })}) {
    EXPECT_EQ(failure.code(), ENOTSUP);
    EXPECT_TRUE(mentions(failure, "lacks system memory (HMM)")) << failure.what();
  }
  const buffer vram = cuda::allocate_vram(4096);
  gpu_->fill(vram.bytes(), 2);
  EXPECT_TRUE(fetch(vram.bytes()) == pattern(4096, 2));
}

class Memory : public Gpu, public testing::WithParamInterface<memory_kind> {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    try {
      memory_ = gpu_->allocate(buffer_size, GetParam());
    } catch (const error& failure) {
      if (failure.code() != ENOTSUP) throw;
      GTEST_SKIP() << failure.what();
    }
    store(memory_.bytes(), background_);
  }

  [[nodiscard]] byte_span part(extent where) const {
    return memory_.bytes().subspan(where.offset, where.size);
  }

  /// Also restores the background.
  void expect_only_change(extent where, const bytes& content) {
    bytes expected = background_;
    std::ranges::copy(content, expected.data() + where.offset);
    EXPECT_TRUE(fetch(memory_.bytes()) == expected) << where.size << " bytes at " << where.offset;
    store(memory_.bytes(), background_);
  }

  const bytes background_ = pattern(buffer_size, 99);
  buffer memory_;
};

TEST_P(Memory, FillStoresThePatternAndNothingElse) {
  for (const extent where : extents) {
    gpu_->fill(part(where), 7);
    expect_only_change(where, pattern(where.size, 7));
  }
}

TEST_P(Memory, ChecksumMatchesTheCpus) {
  for (const extent where : extents) {
    EXPECT_EQ(gpu_->checksum(part(where)),
              checksum(std::span(background_).subspan(where.offset, where.size)));
  }
}

TEST_P(Memory, TouchChangesNothing) {
  for (const extent where : extents) gpu_->touch(part(where));
  EXPECT_TRUE(fetch(memory_.bytes()) == background_);
}

TEST_P(Memory, WriteAndReadCarryTheBytes) {
  for (const extent where : extents) {
    const bytes sent = pattern(where.size, 3);
    bytes received(where.size);
    gpu_->write(part(where), sent);
    gpu_->flush_remote_writes();
    gpu_->read(received, part(where));
    EXPECT_TRUE(received == sent);
    expect_only_change(where, sent);
  }
}

TEST_P(Memory, WriteAndReadCarryTheBytesOfPinnedRam) {
  const extent where{5, 100'001};
  const buffer sent = gpu_->allocate_host(where.size);
  const buffer received = gpu_->allocate_host(where.size);
  fill_pattern(sent.bytes(), 4);
  gpu_->write(part(where), sent.bytes());
  gpu_->read(received.bytes(), part(where));
  EXPECT_TRUE(std::ranges::equal(received.bytes(), sent.bytes()));
  expect_only_change(where, pattern(where.size, 4));
}

TEST_P(Memory, CopiesBetweenDifferentAlignments) {
  const extent to{3, 100'001};
  const extent from{(1 << 20) + 6, to.size};
  gpu_->copy(part(to), part(from));
  const std::byte* source = background_.data() + from.offset;
  expect_only_change(to, bytes(source, source + from.size));
}

TEST_P(Memory, ThreadsKeepTheirResultsApart) {
  constexpr std::size_t share = 1 << 20;
  const auto work = [&](std::size_t thread) {
    int wrong = 0;
    for (std::uint64_t seed = thread * 100; seed < thread * 100 + 50; ++seed) {
      gpu_->fill(part({thread * share, share}), seed);
      wrong += gpu_->checksum(part({thread * share, share})) != checksum(pattern(share, seed));
    }
    return wrong;
  };
  std::vector<std::future<int>> threads;
  for (std::size_t i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, work, i));
  for (auto& thread : threads) EXPECT_EQ(thread.get(), 0);
}

class Migrating : public Memory {
 protected:
  [[nodiscard]] std::size_t pages_in_ram() const { return residency_of(memory_.bytes()).ram; }

  void expect_cpu_sees_background() {
    EXPECT_TRUE(std::ranges::equal(memory_.bytes(), background_));
    EXPECT_EQ(pages_in_ram(), buffer_size / page_size());
  }
};

TEST_P(Migrating, MigrateTakesThePagesFromRam) {
  expect_cpu_sees_background();
  gpu_->migrate(memory_.bytes());
  EXPECT_EQ(pages_in_ram(), 0U);
  expect_cpu_sees_background();
}

TEST_P(Migrating, TouchTakesThePagesFromRam) {
  expect_cpu_sees_background();
  gpu_->touch(memory_.bytes());
  EXPECT_EQ(pages_in_ram(), 0U);
}

TEST_P(Migrating, EvictBringsThePagesBack) {
  gpu_->migrate(memory_.bytes());
  gpu_->evict(memory_.bytes());
  EXPECT_EQ(pages_in_ram(), buffer_size / page_size());
  expect_cpu_sees_background();
}

TEST_P(Migrating, ReadLeavesThePagesOnTheGpu) {
  gpu_->migrate(memory_.bytes());
  bytes received(buffer_size);
  gpu_->read(received, memory_.bytes());
  EXPECT_EQ(pages_in_ram(), 0U);
  EXPECT_TRUE(received == background_);
}

class Exported : public Memory {};

TEST_P(Exported, IsADmaBufThatCoversTheBuffer) {
  const buffer odd = gpu_->allocate(12345, memory_kind::dmabuf);
  EXPECT_EQ(odd.size(), 12345U);
  EXPECT_GE(::lseek(odd.dmabuf_fd(), 0, SEEK_END), 12345);
  std::ostringstream description;
  description << std::ifstream("/proc/self/fdinfo/" + std::to_string(odd.dmabuf_fd())).rdbuf();
  EXPECT_NE(description.str().find("exp_name:"), std::string::npos) << description.str();
}

TEST_P(Exported, CannotBeEvicted) {
  EXPECT_EQ(failure_of([&] { gpu_->evict(memory_.bytes()); }).code(), EINVAL);
}

TEST_P(Exported, GivesItsVramBack) {
  constexpr std::size_t size = std::size_t{256} << 20;
  const std::uint64_t before = gpu_->free_vram();
  for (int round = 0; round < 8; ++round) {
    const buffer held = gpu_->allocate(size, memory_kind::dmabuf);
    EXPECT_LE(gpu_->free_vram(), before - size / 2);
  }
  EXPECT_GT(gpu_->free_vram(), before - size);
}

TEST_P(Exported, RefusesMoreThanIsFree) {
  const auto allocate = [&] { std::ignore = gpu_->allocate(SIZE_MAX, memory_kind::dmabuf); };
  EXPECT_EQ(failure_of(allocate).code(), ENOMEM);
}

std::string kind_name(const testing::TestParamInfo<memory_kind>& test) {
  if (test.param == memory_kind::system) return "system";
  return test.param == memory_kind::managed ? "managed" : "dmabuf";
}

INSTANTIATE_TEST_SUITE_P(, Memory,
                         testing::Values(memory_kind::system, memory_kind::managed,
                                         memory_kind::dmabuf),
                         kind_name);
INSTANTIATE_TEST_SUITE_P(, Migrating, testing::Values(memory_kind::system, memory_kind::managed),
                         kind_name);
INSTANTIATE_TEST_SUITE_P(, Exported, testing::Values(memory_kind::dmabuf), kind_name);

}  // namespace
}  // namespace hmm_p2p
