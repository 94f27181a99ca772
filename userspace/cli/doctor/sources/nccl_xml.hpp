// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// The <system> element of NCCL's or RCCL's NCCL_TOPO_DUMP_FILE, or of a cloud's NCCL_TOPO_FILE.
[[nodiscard]] machine parse_nccl_xml(std::string_view text);

}  // namespace hmm_p2p::doctor
