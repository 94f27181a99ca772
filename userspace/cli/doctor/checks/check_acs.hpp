// SPDX-License-Identifier: GPL-2.0
// Access Control Services. A port that redirects sends peer traffic up to the root complex.
#pragma once

#include "doctor/checks/finding.hpp"
#include "doctor/path.hpp"

namespace hmm_p2p::doctor {

/// Linux keeps only the last pci=disable_acs_redir=, so one piece of advice serves all of `ways`.
[[nodiscard]] std::string advise_on_redirect(const std::vector<path>& ways);

/// `advice` is that of advise_on_redirect().
[[nodiscard]] findings check_acs(const machine& facts, const path& way, const std::string& advice);

/// Empty unless the source shows ACS at every port of the path, or redirect at one.
[[nodiscard]] std::optional<bool> is_redirected(const path& way);

/// ACS at every port, for a source without a pair and so without a path.
[[nodiscard]] findings check_ports(const machine& facts);

[[nodiscard]] finding check_unnamed_ports(const acs_tally& tally);

}  // namespace hmm_p2p::doctor
