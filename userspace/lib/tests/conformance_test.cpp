// SPDX-License-Identifier: GPL-2.0
// What gpu.hpp promises, on `malloc` memory and the first GPU, or the one that HMM_P2P_TEST_GPU
// names. No NIC is needed. The CPU judges the bytes, and /proc/self/pagemap where they are.
#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/failure.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <thread>

namespace hmm_p2p::test {
namespace {

std::unique_ptr<gpu> open_chosen_gpu() {
  const char* name = std::getenv("HMM_P2P_TEST_GPU");
  return open_gpu(name == nullptr ? "" : name);
}

std::uint64_t sum_of_pattern(std::size_t size, std::uint64_t seed) {
  std::vector<std::byte> bytes(size);
  fill_pattern(bytes, seed);
  return checksum(bytes);
}

class Conformance : public testing::Test {
 protected:
  [[nodiscard]] bool lacks(gpu_capability capability) const {
    return !gpu_->info().has(capability);
  }
  [[nodiscard]] std::size_t pages_on_gpu() const { return residency_of(all_).device; }

  const std::unique_ptr<gpu> gpu_ = open_chosen_gpu();
  const buffer memory_ = gpu_->allocate(3 * huge_page_size);
  const byte_span all_ = memory_.bytes();
  const std::size_t pages_ = all_.size() / page_size();
};

TEST_F(Conformance, MigrateAndEvictMoveEveryPageAndKeepItsBytes) {
  fill_pattern(all_, 1);
  gpu_->migrate(all_);
  EXPECT_EQ(pages_on_gpu(), pages_);
  gpu_->evict(all_);
  EXPECT_EQ(residency_of(all_).ram, pages_);
  EXPECT_EQ(checksum(all_), sum_of_pattern(all_.size(), 1));
}

TEST_F(Conformance, TheCpuReadsWhatTheGpuWroteAndNothingElse) {
  const byte_span part = all_.subspan(5, all_.size() - 11);
  gpu_->fill(part, 2);
  EXPECT_EQ(pages_on_gpu(), pages_);
  EXPECT_EQ(checksum(part), sum_of_pattern(part.size(), 2));
  EXPECT_EQ(all_[4], std::byte{0});
  EXPECT_EQ(all_[all_.size() - 6], std::byte{0});
}

TEST_F(Conformance, AnAccessTakesBackWhatTheCpuTook) {
  gpu_->touch(all_);
  EXPECT_EQ(pages_on_gpu(), pages_);
  fill_pattern(all_, 3);
  EXPECT_EQ(pages_on_gpu(), 0U);
  EXPECT_EQ(gpu_->checksum(all_), sum_of_pattern(all_.size(), 3));
  EXPECT_EQ(pages_on_gpu(), pages_);
}

TEST_F(Conformance, AnAccessInPlaceMovesNothing) {
  if (lacks(gpu_capability::placement_control)) GTEST_SKIP() << "no placement control";
  gpu_->fill(all_, 4);
  all_.front() = all_.front() ^ std::byte{1};
  const residency before = residency_of(all_);
  const std::uint64_t sum = gpu_->checksum(all_, in_place);
  EXPECT_EQ(residency_of(all_), before);
  EXPECT_TRUE(before.ram > 0 && before.device > 0);
  EXPECT_EQ(sum, checksum(all_));
}

TEST_F(Conformance, CopiesCarryUnalignedBytesAndLeaveTheHostsInRam) {
  const std::size_t size = huge_page_size + 4099;
  const buffer sent = gpu_->allocate_host(size);
  std::vector<std::byte> received(size);
  fill_pattern(sent.bytes(), 5);
  gpu_->write(all_.subspan(1, size), sent.bytes());
  gpu_->copy(all_.last(size), all_.subspan(1, size));
  gpu_->flush_remote_writes();
  gpu_->read(received, all_.last(size));
  EXPECT_EQ(residency_of(sent.bytes()).device + residency_of(received).device, 0U);
  EXPECT_EQ(std::memcmp(received.data(), sent.data(), size), 0);
}

TEST_F(Conformance, CountersAgreeWithThePagemap) {
  if (lacks(gpu_capability::migration_counters)) GTEST_SKIP() << "no migration counters";
  fill_pattern(all_, 6);
  const migration_counters before = gpu_->counters();
  gpu_->migrate(all_);
  all_.front() = std::byte{0};
  const std::size_t kept = pages_on_gpu();
  gpu_->evict(all_);
  const migration_counters moved = gpu_->counters() - before;
  EXPECT_EQ(moved.to_vram, pages_);
  EXPECT_EQ(moved.to_ram, pages_ - kept);
  EXPECT_EQ(moved.evicted, kept);
}

TEST_F(Conformance, PinnedVramIsADmaBuf) {
  if (lacks(gpu_capability::dmabuf_export)) GTEST_SKIP() << "no dma-buf export";
  const buffer vram = gpu_->allocate(12345, memory_kind::dmabuf);
  EXPECT_GE(::lseek(vram.dmabuf_fd(), 0, SEEK_END), 12345);
  gpu_->fill(vram.bytes(), 7);
  gpu_->copy(all_.first(vram.size()), vram.bytes());
  EXPECT_EQ(checksum(all_.first(vram.size())), sum_of_pattern(vram.size(), 7));
}

TEST_F(Conformance, ABadAddressFailsAndTheGpuGoesOn) {
  const byte_span first = all_.first(page_size());
  ASSERT_EQ(::mprotect(first.data(), first.size(), PROT_READ), 0);
  EXPECT_THROW(gpu_->fill(first, 8), error);
  const byte_span hole = all_.subspan(page_size(), page_size());
  ASSERT_EQ(::munmap(hole.data(), hole.size()), 0);
  EXPECT_TRUE(fails_with([&] { gpu_->touch(hole); }, EFAULT, gpu_->info().name));

  gpu_->fill(all_.last(100), 8);
  EXPECT_EQ(checksum(all_.last(100)), sum_of_pattern(100, 8));
}

TEST_F(Conformance, ManySubmissionsSurviveEvictionsFromAnotherHandle) {
  const byte_span part = all_.first(16 * page_size());
  gpu_->touch(part);
  const std::jthread mover([part, other = open_chosen_gpu()](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      other->evict(part);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    gpu_->fill(part, seed);
    ASSERT_EQ(gpu_->checksum(part), sum_of_pattern(part.size(), seed)) << seed;
  }
}

TEST_F(Conformance, AForkedChildOpensTheGpuForItself) {
  const auto use_in_child = [] {
    const auto own = open_chosen_gpu();
    const buffer memory = own->allocate(page_size());
    own->fill(memory.bytes(), 9);
    return checksum(memory.bytes()) == sum_of_pattern(page_size(), 9);
  };
  gpu_->fill(all_, 10);
  EXPECT_EXIT(::_exit(use_in_child() ? 0 : 1), testing::ExitedWithCode(0), "");
  EXPECT_EQ(gpu_->checksum(all_), sum_of_pattern(all_.size(), 10));
}

}  // namespace
}  // namespace hmm_p2p::test
