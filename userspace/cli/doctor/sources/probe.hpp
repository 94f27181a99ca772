// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

#include <functional>

namespace hmm_p2p::doctor {

/// Has the NIC write to and read from the GPU, over a loopback connection: in `malloc` memory;
/// with the switch off, in a region that asks for the direct path; and in a dma-buf, unless those
/// have already put the peer-to-peer path to the test. Where pages stay on the GPU, writes also
/// race their migration.
[[nodiscard]] std::vector<probe> probe_pair(const machine& facts, const pair_facts& ends);

/// Each throws hmm_p2p::error if it cannot be set up.
struct probe_steps {
  std::function<transfer()> write;
  std::function<transfer()> read;
  std::function<transfer()> race;
};

/// A step that cannot be set up takes nothing from what the earlier ones saw.
[[nodiscard]] probe run_steps(probe_memory memory, bool asked, const probe_steps& steps);

}  // namespace hmm_p2p::doctor
