// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/job.hpp"

#include <hmm_p2p/device.hpp>

namespace hmm_p2p::bench {

[[nodiscard]] device open_nic(const device_choice& devices);

/// Finds which modes this host can run, and fills in the names that `devices` leaves empty. Throws
/// if there is no NIC, or no GPU of the name given.
[[nodiscard]] host_info probe_host(device_choice& devices);

}  // namespace hmm_p2p::bench
