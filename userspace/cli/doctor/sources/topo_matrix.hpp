// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// The output of `nvidia-smi topo -m`. Empty if the text has no such matrix.
[[nodiscard]] std::optional<machine> parse_topo_matrix(std::string_view text);

[[nodiscard]] bool has_topo_matrix(std::string_view text);

}  // namespace hmm_p2p::doctor
