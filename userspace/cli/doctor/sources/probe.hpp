// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

/// Has the NIC write to and read from the GPU, over a loopback connection: in `malloc` memory;
/// with the switch off, in a region that asks for the direct path; and in a dma-buf, unless those
/// have already put the peer-to-peer path to the test. Where pages stay on the GPU, writes also
/// race their migration.
[[nodiscard]] std::vector<probe> probe_pair(const gpu_facts& gpu, const nic_facts& nic);

}  // namespace hmm_p2p::doctor
