// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <map>

#include "device/function.hpp"
#include "device/tests/memory_file.hpp"

namespace pci_model::test {

// The least that a model can be: three BARs that keep what is written to them.
class Scratchpad : public Function {
 public:
  static constexpr u64 kLargeBarSize = u64{8} << 30;
  static constexpr u32 kVectors = 3;

  Scratchpad() : Function(describe(), PeerRoute::through_switch, {}) {}

  [[nodiscard]] int region_file(u32 region) const override { return region == 2 ? file.fd() : -1; }
  void reset() override { stored_.clear(); }
  void set_time(Time now) override { now_ = now; }
  void run() override {}
  [[nodiscard]] Time next_run() const override { return kNever; }
  [[nodiscard]] Time now() const { return now_; }

  MemoryFile file{2 << 20};  // what it offers for BAR 2

 private:
  static Description describe() {
    using Kind = Description::Bar::Kind;
    return {
        .vendor = 0x1234,
        .device = 0x5678,
        .subsystem_vendor = 0,
        .subsystem_device = 0,
        .device_class = 0x1200,
        .bars = {{0, kLargeBarSize, Kind::wide_prefetchable},
                 {2, 2 << 20, Kind::wide_prefetchable},
                 {5, 512 << 10, Kind::narrow}},
        .msix = {.vectors = kVectors, .bar = 5, .table_offset = 0x1000, .pending_offset = 0x2000},
    };
  }

  void read_bar(u32 bar, u64 offset, Bytes to) override {
    for (u8& byte : to) byte = stored_[{bar, offset++}];
  }
  void write_bar(u32 bar, u64 offset, ConstBytes from) override {
    for (const u8 byte : from) stored_[{bar, offset++}] = byte;
  }

  std::map<std::pair<u32, u64>, u8> stored_;
  Time now_;
};

}  // namespace pci_model::test
