// SPDX-License-Identifier: GPL-2.0
// One queue of an SDMA engine: the kernel's, or one that amdkfd loads for a process.
//
// Its pointers live in its registers, count bytes and never wrap. The read pointer passes a packet
// only when that is done, indirect buffer included. A queue that is turned off finishes its packet
// before it is idle, unless it is waiting; then the packet starts over when the queue is loaded
// again.
#pragma once

#include "engines/sdma_packets.hpp"

namespace amdgpu_model {

class sdma_queue {
 public:
  /// How long a queue waits for the answer to a retry fault before it asks again.
  static constexpr std::chrono::seconds fault_patience{1};

  struct wiring {
    u32 engine;     ///< the engine's first register
    u32 registers;  ///< the queue's
    trap_source source;
    u32 fault_tag;
  };

  sdma_queue(chip& gpu, wiring wires);
  sdma_queue(const sdma_queue&) = delete;
  sdma_queue& operator=(const sdma_queue&) = delete;

  void reset() { state_ = {}; }
  void ring_doorbell(u64 offset, u64 value);
  void answer_fault(u32 tag);
  void run();
  [[nodiscard]] Time next_run() const;

 private:
  /// What the registers do not show.
  struct state {
    u64 progress = 0;
    std::optional<indirect_buffer> buffer;  ///< what is left of it
    u64 size_of_call = 0;
    bool report_is_due = false;
    Time resume_at;  ///< in the future while the queue waits, and kNever once it has stopped
  };

  [[nodiscard]] u32 own(u32 offset) const { return gpu_.registers[wires_.registers + offset]; }
  [[nodiscard]] u64 own_pair(u32 low) const { return gpu_.registers.pair(wires_.registers + low); }
  [[nodiscard]] u32 vmid() const;
  [[nodiscard]] bool is_on() const;
  [[nodiscard]] bool is_under_way() const;
  [[nodiscard]] packet next_packet() const;
  void step();
  void retire(u64 dwords);
  void report_read_pointer();
  void wait_until(Time time);

  chip& gpu_;
  wiring wires_;
  state state_;
};

}  // namespace amdgpu_model
