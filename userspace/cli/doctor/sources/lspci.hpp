// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// lspci's output with any of -v, -n, -D, -k and -x. Empty if the text lists no PCI function.
[[nodiscard]] std::optional<machine> parse_lspci(std::string_view text);

}  // namespace hmm_p2p::doctor
