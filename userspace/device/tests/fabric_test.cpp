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

}  // namespace
}  // namespace pci_model::test
