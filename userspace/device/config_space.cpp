// SPDX-License-Identifier: GPL-2.0
#include "device/config_space.hpp"

#include <linux/pci_regs.h>

namespace pci_model {
namespace {

constexpr std::size_t kExpress = 0x60;
constexpr std::size_t kMsix = 0x9c;
constexpr u16 kExpressVersion = 2;
constexpr u16 kLink16GtX16 = PCI_EXP_LNKSTA_CLS_16_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT;
constexpr u32 kSpeedsUpTo16Gt = PCI_EXP_LNKCAP2_SLS_2_5GB | PCI_EXP_LNKCAP2_SLS_5_0GB |
                                PCI_EXP_LNKCAP2_SLS_8_0GB | PCI_EXP_LNKCAP2_SLS_16_0GB;

constexpr std::size_t bar_register(unsigned bar) { return PCI_BASE_ADDRESS_0 + bar * sizeof(u32); }

}  // namespace

ConfigSpace::ConfigSpace(const Description& description) {
  define(PCI_VENDOR_ID, 2, description.vendor);
  define(PCI_DEVICE_ID, 2, description.device);
  define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
  define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
  define(PCI_CLASS_DEVICE, 2, description.device_class);
  define(PCI_CACHE_LINE_SIZE, 1, 0, 0xff);
  for (const Description::Bar& bar : description.bars) {
    if (bar.kind == Description::Bar::Kind::narrow) {
      define(bar_register(bar.index), 4, PCI_BASE_ADDRESS_MEM_TYPE_32, ~(bar.size - 1));
    } else {
      define(bar_register(bar.index), 8,
             PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH, ~(bar.size - 1));
    }
  }
  define(PCI_SUBSYSTEM_VENDOR_ID, 2, description.subsystem_vendor);
  define(PCI_SUBSYSTEM_ID, 2, description.subsystem_device);
  define(PCI_CAPABILITY_LIST, 1, kExpress);

  define(kExpress + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP);
  define(kExpress + PCI_CAP_LIST_NEXT, 1, kMsix);
  define(kExpress + PCI_EXP_FLAGS, 2, kExpressVersion);
  define(kExpress + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_RBER);
  define(kExpress + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_RELAX_EN, ~u64{PCI_EXP_DEVCTL_BCR_FLR});
  define(kExpress + PCI_EXP_LNKCAP, 4, kLink16GtX16);
  define(kExpress + PCI_EXP_LNKCAP2, 4, kSpeedsUpTo16Gt);
  define(kExpress + PCI_EXP_LNKSTA, 2, kLink16GtX16);

  const Description::Msix& msix = description.msix;
  define(kMsix + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX);
  define(kMsix + PCI_MSIX_FLAGS, 2, msix.vectors - 1,
         PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
  define(kMsix + PCI_MSIX_TABLE, 4, msix.table_offset | msix.bar);
  define(kMsix + PCI_MSIX_PBA, 4, msix.pending_offset | msix.bar);
}

void ConfigSpace::define(std::size_t offset, std::size_t size, u64 value, u64 writable_bits) {
  for (std::size_t i = 0; i < size; ++i) {
    values_[offset + i] = static_cast<u8>(value >> 8 * i);
    writable_[offset + i] = static_cast<u8>(writable_bits >> 8 * i);
  }
}

void ConfigSpace::read(u64 offset, Bytes to) const { copy_bytes(to, tail(values_, offset)); }

void ConfigSpace::write(u64 offset, ConstBytes from) {
  for (std::size_t i = 0; i < from.size() && offset + i < kSize; ++i) {
    const u8 mask = writable_[offset + i];
    values_[offset + i] = static_cast<u8>((values_[offset + i] & ~mask) | (from[i] & mask));
  }
}

}  // namespace pci_model
