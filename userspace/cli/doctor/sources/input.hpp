// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// Tells the format from the content. Throws, with the cause, if it is none that the doctor reads.
[[nodiscard]] machine parse_input(std::string_view bytes);

/// "-" is standard input.
[[nodiscard]] machine read_input(const std::string& path);

}  // namespace hmm_p2p::doctor
