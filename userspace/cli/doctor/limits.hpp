// SPDX-License-Identifier: GPL-2.0
// The most that the doctor takes from a file. Within these limits its time and memory are linear in
// the length of the file and in the number of pairs.
#pragma once

#include "doctor/machine.hpp"

#include <string_view>

namespace hmm_p2p::doctor {

inline constexpr std::size_t largest_input = std::size_t{32} << 20;
inline constexpr std::size_t most_lines = 1'000'000;
inline constexpr std::size_t most_functions = 16'384;
inline constexpr std::size_t most_pairs = 16'384;
inline constexpr std::size_t deepest_bridges = 32;

/// Throws "it has more than LIMIT OF_WHAT" if `count` is over `limit`.
void require_within(std::size_t count, std::size_t limit, std::string_view of_what);

/// Bounds all that a diagnosis repeats for each pair: the path, the names and the other texts.
void check_limits(const machine& facts);

}  // namespace hmm_p2p::doctor
