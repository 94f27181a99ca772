// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "doctor/sources/pci_config.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

/// Whether the line is the first of `lspci -t`.
[[nodiscard]] bool starts_a_tree(std::string_view line);

/// The functions in the output of `lspci -t`, with or without -v and -n. None if there is no tree.
/// Throws if a line's place in the tree is in doubt.
[[nodiscard]] std::vector<unplaced_function> parse_lspci_tree(std::string_view text);

}  // namespace hmm_p2p::doctor
