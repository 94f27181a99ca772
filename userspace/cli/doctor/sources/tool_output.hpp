// SPDX-License-Identifier: GPL-2.0
// What lspci and the GPU vendors' tools print. People paste several into one file, so this uses
// what it can of each, and machine::ignored names the rest.
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// Empty if the text has the output of none of them.
[[nodiscard]] std::optional<machine> parse_tool_output(std::string_view text);

/// The commands whose output is in the text.
[[nodiscard]] std::vector<std::string> tools_in(std::string_view text);

void note_ignored(machine& facts, const std::string& what);

}  // namespace hmm_p2p::doctor
