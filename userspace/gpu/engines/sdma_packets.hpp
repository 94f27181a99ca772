// SPDX-License-Identifier: GPL-2.0
// What SDMA packets do. A long one is done in steps of at most a page, each translated as it is
// taken, so that a fault or the end of a turn can come between any two.
#pragma once

#include <optional>

#include "engines/chip.hpp"
#include "engines/packet.hpp"

namespace amdgpu_model {

struct indirect_buffer {
  gpu_address address;
  u64 dwords;
};

/// Who a queue is, in the interrupt ring.
struct trap_source {
  u8 client;
  u8 ring;
};

struct sdma_step {
  u64 size = 0;  ///< of the packet in dwords, once it is done
  bool waits = false;
  std::optional<indirect_buffer> calls = std::nullopt;
};

/// Takes one step. `progress` is 0 for a new packet, and is otherwise what the last step left in
/// it.
[[nodiscard]] sdma_step step_sdma_packet(chip& gpu, trap_source source, const packet& words,
                                         u64& progress);

}  // namespace amdgpu_model
