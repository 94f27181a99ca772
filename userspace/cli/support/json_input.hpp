// SPDX-License-Identifier: GPL-2.0
// Every JSON text that comes from a file, a peer or another program is parsed here.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <string_view>

namespace hmm_p2p::inline support {

/// Within these limits, the time and the memory that parsing takes are linear in the text's length.
inline constexpr std::size_t deepest_json = 16;
inline constexpr std::size_t most_json_keys = 256;  ///< in one object
inline constexpr std::size_t most_json_values = 4'000'000;

/// Skips comments, with which people annotate files.
/// Throws std::invalid_argument, which names the limit that is passed or the place of the error.
[[nodiscard]] nlohmann::ordered_json parse_json(std::string_view text);

}  // namespace hmm_p2p::inline support
