// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// lspci's output with any of -v, -n, -D, -k, -t and -x, or only its ACSCtl lines. Empty if the
/// text has none.
[[nodiscard]] std::optional<machine> parse_lspci(std::string_view text);

[[nodiscard]] bool has_lspci(std::string_view text);

}  // namespace hmm_p2p::doctor
