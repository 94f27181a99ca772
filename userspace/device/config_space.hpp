// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>
#include <vector>

#include "device/bytes.hpp"

namespace pci_model {

// What sets one model's config space apart from another's.
struct Description {
  struct Bar {
    enum class Kind { narrow, wide_prefetchable };  // 32 bits; 64, which takes the next index too

    u32 index;
    u64 size;  // a power of two
    Kind kind;
  };

  struct Msix {
    u32 vectors;
    u32 bar;
    u32 table_offset;
    u32 pending_offset;
  };

  u16 vendor;
  u16 device;
  u16 subsystem_vendor;
  u16 subsystem_device;
  u16 device_class;
  std::vector<Bar> bars;
  Msix msix;
};

// A PCIe endpoint with memory BARs and MSI-X.
class ConfigSpace {
 public:
  static constexpr std::size_t kSize = 4096;

  explicit ConfigSpace(const Description& description);

  void read(u64 offset, Bytes to) const;
  void write(u64 offset, ConstBytes from);

 private:
  void define(std::size_t offset, std::size_t size, u64 value, u64 writable_bits = 0);

  std::array<u8, kSize> values_{};
  std::array<u8, kSize> writable_{};
};

}  // namespace pci_model
