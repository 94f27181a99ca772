// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "status/region.hpp"

#include <vector>

namespace hmm_p2p::status {

/// The regions that processes have registered, on every RDMA device, by process and then by NIC.
[[nodiscard]] std::vector<region> survey_regions();

/// The process to which a thread belongs; the thread itself if /proc does not tell.
[[nodiscard]] pid_t process_of(pid_t thread);
/// False for a zombie too.
[[nodiscard]] bool is_running(pid_t process);

}  // namespace hmm_p2p::status
