// SPDX-License-Identifier: GPL-2.0
// The PCI tree, NUMA nodes and CPU, through hwloc.
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// Lists no GPU or NIC: their drivers know better.
[[nodiscard]] machine discover_topology();

/// The <topology> element of `lstopo FILE.xml`.
[[nodiscard]] machine parse_hwloc_xml(std::string_view text);

}  // namespace hmm_p2p::doctor
