// SPDX-License-Identifier: GPL-2.0
// The compute command processor. It keeps a hardware queue descriptor (HQD) for each queue, and
// runs one of them: the kernel interface queue (KIQ), through which the driver writes registers and
// flushes TLBs. The others would need shaders; they can be loaded and unloaded, and never advance.
#pragma once

#include "base/registers.hpp"
#include "engines/chip.hpp"
#include "engines/packet.hpp"

namespace amdgpu_model {

class command_processor {
 public:
  explicit command_processor(chip& gpu);
  command_processor(const command_processor&) = delete;
  command_processor& operator=(const command_processor&) = delete;

  void reset();
  void ring_doorbell(u64 offset, u64 value);
  void run();
  [[nodiscard]] Time next_run() const;

 private:
  struct descriptor {
    std::array<u32, reg::hqd_last - reg::hqd_first + 1> values{};

    u32& operator[](u32 index) { return values.at(index - reg::hqd_first); }
    u32 operator[](u32 index) const { return values.at(index - reg::hqd_first); }
    [[nodiscard]] gpu_address address(u32 low) const {
      return {kernel_vmid, join((*this)[low], (*this)[low + 1])};
    }
    [[nodiscard]] packet::span submitted() const;
  };

  [[nodiscard]] descriptor& selected();
  [[nodiscard]] u32 kiq_number() const;
  void write_descriptor(u32 index);
  void run_packets(descriptor& kiq);
  /// The packet's size in dwords, or 0 while it waits.
  [[nodiscard]] u64 execute(const packet& words);
  [[nodiscard]] bool wait_reg_mem(const packet& words);
  void write_data(const packet& words, u64 size);

  chip& gpu_;
  std::array<descriptor, 128> descriptors_{};
  Time resume_at_;
};

}  // namespace amdgpu_model
