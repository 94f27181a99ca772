// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>

#include "tests/driver.hpp"

namespace mlx5_model::test {
namespace {

u32 config_word(Card& card, u64 offset) {
  u32 word = 0;
  card.read(VFIO_PCI_CONFIG_REGION_INDEX, offset, writable_bytes_of(word));
  return word;
}

TEST(WholeCard, IsAConnectX5WithTwoBars) {
  Card card({});
  EXPECT_EQ(config_word(card, PCI_VENDOR_ID), 0x101715b3);
  EXPECT_EQ(config_word(card, PCI_CLASS_REVISION), 0x02070000);
  for (const u64 bar : {PCI_BASE_ADDRESS_0, PCI_BASE_ADDRESS_2}) {
    card.write(VFIO_PCI_CONFIG_REGION_INDEX, bar, bytes_of(~u32{0}));
  }
  EXPECT_EQ(config_word(card, PCI_BASE_ADDRESS_0), 0xfe00000c);
  EXPECT_EQ(config_word(card, PCI_BASE_ADDRESS_2), 0xfffff000);
}

TEST(WholeCard, ResetEndsInjection) {
  Driver driver;
  std::array<u8, 1> byte{};
  driver.write_register(Register::inject, kFailPeerReads);
  EXPECT_EQ(driver.read_register(Register::inject), kFailPeerReads);
  EXPECT_FALSE(driver.card().fabric().read(kPeerBar, byte));

  driver.card().reset();

  EXPECT_EQ(driver.read_register(Register::inject), kInjectNothing);
  EXPECT_TRUE(driver.card().fabric().read(kPeerBar, byte));
}

}  // namespace
}  // namespace mlx5_model::test
