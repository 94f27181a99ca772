// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/queue_pair.hpp>

#include "doctor/machine.hpp"

namespace hmm_p2p::doctor {

/// The series copies a page out of VRAM as soon as the NIC has confirmed its invalidation. No
/// public source says that the NIC's writes to a peer have landed by then, so this looks for one
/// that has not. Throws if the race cannot be set up.
[[nodiscard]] transfer race_writes_against_migrations(gpu& owner, const device& nic,
                                                      const protection_domain& pd, memory_kind kind,
                                                      unsigned access);

}  // namespace hmm_p2p::doctor
