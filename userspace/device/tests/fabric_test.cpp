// SPDX-License-Identifier: GPL-2.0
#include "device/fabric.hpp"

#include <gtest/gtest.h>

#include <array>

#include "device/tests/memory_file.hpp"

namespace pci_model::test {
namespace {

class DmaMaps : public testing::Test {
 protected:
  MemoryFile ram{2 * kPageSize};
  Fabric fabric{PeerRoute::host_bridge, {}};
};

TEST_F(DmaMaps, MayOutnumberTheMappingsOfAProcess) {
  constexpr u64 kMaps = 150'000;
  constexpr u64 kFirst = u64{1} << 32;
  for (u64 i = 0; i < kMaps; ++i) {
    ASSERT_TRUE(fabric.map(kFirst + i * kPageSize, kPageSize, ram.fd(), 0, true));
  }
  fabric.unmap(kFirst + 1, kMaps * kPageSize - 2);
  std::array<u8, 1> byte{};
  EXPECT_TRUE(fabric.read(kFirst, byte));
  EXPECT_FALSE(fabric.read(kFirst + 1, byte));
  EXPECT_FALSE(fabric.read(kFirst + kMaps * kPageSize - 2, byte));
  EXPECT_TRUE(fabric.read(kFirst + kMaps * kPageSize - 1, byte));
}

TEST_F(DmaMaps, MayNotGoBeyondTheirFile) {
  EXPECT_FALSE(fabric.map(0, kPageSize, ram.fd(), ram.bytes().size() - 1, true));
}

class VfioPeer : public DmaMaps {
 protected:
  static constexpr u64 kBar = u64{1} << 40;
  static constexpr u64 kSize = 4 * kPageSize;

  VfioPeer() { fabric.add_vfio_peer(bar.path()); }

  bool reaches_bar(u64 address, u64 size) {
    bar.bytes()[1] = 0;
    EXPECT_TRUE(fabric.map(address, size, -1, 0, true));
    fabric.write(address + 1, bytes_of(u8{7}));
    return bar.bytes()[1] == 7;
  }

  MemoryFile bar{kSize};
};

TEST_F(VfioPeer, IsKnownByItsSize) {
  ASSERT_TRUE(fabric.map(0, kPageSize, ram.fd(), 0, true));
  EXPECT_FALSE(reaches_bar(kBar, 2 * kSize));
  EXPECT_FALSE(reaches_bar(kBar + kPageSize, kSize));
  EXPECT_TRUE(reaches_bar(kBar, kSize));
  Extents extents;
  ASSERT_TRUE(fabric.resolve(kBar, 1, Direction::read, extents));
  EXPECT_EQ(extents.pieces()[0].target, Target::peer);
}

TEST_F(VfioPeer, IsNotGuessedBehindAnIommu) { EXPECT_FALSE(reaches_bar(kBar, kSize)); }

TEST_F(VfioPeer, NeedsASizeOfItsOwn) {
  for (const u64 size : {kSize, 3 * kPageSize}) {
    EXPECT_THROW(fabric.add_vfio_peer(MemoryFile(size).path()), std::runtime_error);
  }
}

}  // namespace
}  // namespace pci_model::test
