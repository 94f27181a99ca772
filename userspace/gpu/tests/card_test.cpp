// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>

#include <fstream>

#include "firmware/firmware_files.hpp"
#include "tests/driver.hpp"

namespace amdgpu_model::test {
namespace {

struct Card : testing::Test, driver {};

TEST_F(Card, DescribesItsVram) {
  EXPECT_EQ(gpu.region_size(vram_bar), vram_size);
  EXPECT_EQ(read(reg::config_memsize), 64);
  EXPECT_EQ(read(reg::fb_location_top) - read(reg::fb_location_base), 3);
  EXPECT_EQ(gpu.region_file(vram_bar), memory.fd());
  EXPECT_LT(gpu.region_file(register_bar), 0);
}

TEST_F(Card, RomLeadsToTheShaderCounts) {
  const auto rom = [&](u32 offset) {
    write(reg::rom_index, offset);
    return read(reg::rom_data);
  };
  EXPECT_EQ(rom(0), 0x04aa55);
  const u32 header = rom(0x48) & 0xffff;
  static_cast<void>(rom(header));
  EXPECT_EQ(read(reg::rom_data), 0x4d4f5441) << "ATOM, in the dword after the last one read";
  const u32 gfx_info = rom((rom(header + 0x20) & 0xffff) + 4 + 2 * 14) & 0xffff;
  EXPECT_EQ(rom(gfx_info) >> 16, 0x0402);
  EXPECT_EQ(rom(gfx_info + 6), 0x01040001);
  EXPECT_EQ(rom(~0U), 0);
}

TEST_F(Card, IndexRegistersReachVram) {
  write(reg::mm_index, 1U << 31 | scratch);
  write(reg::mm_data, 7);
  EXPECT_EQ(in_vram(scratch), 7);
  in_vram(scratch) = 8;
  EXPECT_EQ(read(reg::mm_data), 8);
}

TEST_F(Card, VramIsLostWhenTheGartGoesOff) {
  in_vram(scratch) = 7;
  write(reg::context_cntl(kernel_vmid), 0x3);
  EXPECT_EQ(in_vram(scratch), 7);
  write(reg::context_cntl(kernel_vmid), 0);
  EXPECT_EQ(in_vram(scratch), 0);
}

TEST_F(Card, ResetStopsEveryQueue) {
  post(kernel, {sdma::fence(scratch, 1)});
  post(kiq, {pm4(0x10, {0})});
  gpu.reset();
  EXPECT_EQ(gpu.next_run(), kNever);
}

TEST(Vram, NeedsAFileOfAPossibleSize) {
  for (const u64 size : {kPageSize, vram_size + kPageSize}) {
    EXPECT_THROW(vram{pci_model::test::MemoryFile(size).path()}, std::runtime_error);
  }
  EXPECT_THROW(vram{"/dev/null/none"}, std::system_error);
}

TEST(Firmware, StatesItsSizeAndSparesOtherFiles) {
  const std::filesystem::path top = testing::TempDir() + "firmware-" + std::to_string(::getpid());
  const std::filesystem::path file = top / "amdgpu/aldebaran_sdma.bin";
  write_firmware_files(top);
  write_firmware_files(top);
  u32 size = 0;
  std::ifstream(file).read(reinterpret_cast<char*>(&size), sizeof(size));
  EXPECT_EQ(size, std::filesystem::file_size(file));

  std::ofstream(file) << "real";
  EXPECT_THROW(write_firmware_files(top), std::runtime_error);
  EXPECT_EQ(std::filesystem::file_size(file), 4);
  std::filesystem::remove_all(top);
}

}  // namespace
}  // namespace amdgpu_model::test
