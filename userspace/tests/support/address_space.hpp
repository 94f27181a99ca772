// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/buffer.hpp>

namespace hmm_p2p::test {

/// What one child of an implicit region covers.
inline constexpr std::size_t child_span = std::size_t{1} << 30;

/// Absent small pages that share no child with other memory, and may exceed the RAM. The first
/// `before_boundary` bytes belong to one child, and the next byte starts another.
[[nodiscard]] buffer allocate_apart(std::size_t size, std::size_t before_boundary = 0);

}  // namespace hmm_p2p::test
