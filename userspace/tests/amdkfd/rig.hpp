// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "support/traffic.hpp"
#include "support/worker.hpp"
#include "verbs/fixture.hpp"

namespace hmm_p2p::test {

inline constexpr const char* amdgpu_driver = "/sys/bus/pci/drivers/amdgpu/";

/// Two of amdkfd's 2 MiB granules, with the pattern in VRAM.
[[nodiscard]] arena arena_on(gpu& owner);

/// Verified traffic on a thread and a NIC context of its own.
class background_traffic {
 public:
  explicit background_traffic(arena& memory, region_kind kind = region_kind::explicit_odp);

  /// Waits for a few more rounds, and gives their payload that went to or from a GPU.
  std::uint64_t peer_bytes_of_next_rounds();
  /// Throws what a round threw.
  void stop() { rounds_.stop(); }

 private:
  nic_model model_ = open_model();
  adapter adapter_{lab_nic};
  traffic load_;
  worker rounds_;
};

/// Writes more through VRAM than it holds, so that the driver evicts all else and reuses its place.
void overfill_vram(gpu& owner);

/// Moves the pages away and back, as two calls of realloc() can. The driver forgets their range.
void remap(byte_span pages);

/// The driver keeps what it knows of an exited process for as long as a child has its files.
enum class gpu_files { kept, closed };

/// Runs `body` in a process that has inherited an arena in VRAM from one that has exited, and that
/// has never opened the GPU. False if it throws or an expectation fails.
[[nodiscard]] bool as_heir(gpu_files files, const std::function<void(arena&)>& body);

}  // namespace hmm_p2p::test
