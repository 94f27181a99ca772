// SPDX-License-Identifier: GPL-2.0
// The parts of the library that need a NIC or a GPU.
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>

#include "fixture.hpp"
#include "support/failure.hpp"

namespace hmm_p2p::test {
namespace {

using Library = VerbsTest;

TEST_F(Library, FindsDevicesByNameAndAddress) {
  EXPECT_TRUE(exists("/sys/bus/pci/drivers/mlx5_core/" + adapter_->nic.info().pci_address));
  EXPECT_EQ(survey_gpus().gpus.size(), first_gpu_driver() == gpu_driver::amdgpu ? 4U : 3U);
  EXPECT_EQ(open_gpu(open_gpu(half_window_gpu)->info().pci_address)->info().name, half_window_gpu);

  EXPECT_TRUE(fails_with([] { device{"mlx5_9"}; }, ENODEV, "found mlx5_0"));
  EXPECT_TRUE(fails_with([] { device{lab_nic, 2}; }, EINVAL, "no port 2"));
  EXPECT_TRUE(fails_with([] { (void)open_gpu("testgpu9"); }, ENODEV, "found testgpu0"));
}

TEST_F(Library, NamesWhatAGpuLacks) {
  EXPECT_TRUE(fails_with([&] { (void)gpu_->allocate(page, memory_kind::managed); }, ENOTSUP,
                         first_gpu() + std::string(" lacks managed memory")));
  EXPECT_TRUE(
      fails_with([] { (void)open_gpu(windowless_gpu)->allocate(page, memory_kind::dmabuf); },
                 ENOTSUP, "testgpu2 lacks dma-buf export"));
}

TEST_F(Library, TheGpuAndTheCpuAgreeOnPatternsAndChecksums) {
  const buffer memory = gpu_->allocate(8 * page);
  const byte_span first = memory.bytes().subspan(3, 2 * page + 5);
  const byte_span second = memory.bytes().subspan(4 * page + 1, first.size());
  std::vector<std::byte> expected(first.size());
  fill_pattern(expected, 42);

  gpu_->fill(first, 42);
  gpu_->copy(second, first);

  EXPECT_EQ(gpu_->checksum(second), checksum(expected));
  EXPECT_EQ(residency_of(second), all_on_gpu(second));
  compare_bytes(second, expected, address_of(second), "the CPU");
  EXPECT_EQ(residency_of(second), all_in_ram(second));
  EXPECT_TRUE(
      fails_with([&] { gpu_->copy(first.first(9), first.subspan(8, 9)); }, EINVAL, "overlap"));
}

TEST_F(Library, RefusesASpanOutsideItsRegion) {
  const buffer memory = allocate_system(3 * page);
  const auto region = memory_region::pinned(adapter_->pd, memory.bytes().subspan(page, page));

  EXPECT_TRUE(fails_with([&] { (void)region.local(memory.bytes().subspan(page - 1, 2)); }, ERANGE,
                         "outside"));
  EXPECT_TRUE(fails_with([&] { (void)region.remote(memory.bytes().subspan(page, page + 1)); },
                         ERANGE, "outside"));
}

TEST_F(Library, ReportsAMissingOrFailedCompletion) {
  EXPECT_TRUE(fails_with([&] { link_->sends.next(std::chrono::milliseconds(5)); }, ETIMEDOUT,
                         "within 5 ms"));

  registered_buffer source = pinned_buffer(page);
  link_->requester.post_write(source.region->local(source.bytes()),
                              source.region->remote(source.bytes()) + page, {.id = 7});
  EXPECT_TRUE(fails_with([&] { link_->sends.next(); }, EIO, "request 7 failed: remote access"));
}

}  // namespace
}  // namespace hmm_p2p::test
