// SPDX-License-Identifier: GPL-2.0
// The whole card, as one PCI function: an MI210 with no shaders.
#pragma once

#include <deque>

#include "device/function.hpp"
#include "device/stats_file.hpp"
#include "engines/command_processor.hpp"
#include "engines/sdma_queue.hpp"

namespace amdgpu_model {

enum bar_index : u32 { vram_bar = 0, doorbell_bar = 2, msix_bar = 4, register_bar = 5 };

class card : public Function {
 public:
  explicit card(const vram& memory);

  [[nodiscard]] int region_file(u32 region) const override;
  void reset() override;
  void set_time(Time now) override;
  void run() override;
  [[nodiscard]] Time next_run() const override;

  [[nodiscard]] const counters& counts() const { return gpu_.counts; }
  [[nodiscard]] NamedCounters named_counters();

 private:
  void add_boot_firmware();
  void add_sdma_queues();
  void read_bar(u32 bar, u64 offset, Bytes to) override;
  void write_bar(u32 bar, u64 offset, ConstBytes from) override;
  void ring_doorbell(u64 offset, u64 value);

  const vram& vram_;
  chip gpu_;
  command_processor command_processor_;
  std::deque<sdma_queue> sdma_queues_;
};

}  // namespace amdgpu_model
