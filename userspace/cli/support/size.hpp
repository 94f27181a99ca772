// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hmm_p2p::inline support {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = kib * kib;

/// "4096", "64K", "8MiB".
[[nodiscard]] std::uint64_t parse_size(std::string_view text, std::uint64_t largest);
/// "64 KiB", or "100 B" if no larger unit divides it.
[[nodiscard]] std::string size_text(std::uint64_t bytes);
/// "1.5 GiB", to three significant digits.
[[nodiscard]] std::string rounded_size_text(std::uint64_t bytes);

}  // namespace hmm_p2p::inline support
