// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <vector>

namespace hmm_p2p::inline support {

using table = std::vector<std::vector<std::string>>;

enum class flush { left, right };

struct column {
  flush side = flush::right;
  std::size_t least_width = 0;
};

/// A line for each row, with two spaces between columns. Those beyond `columns` are flush right.
[[nodiscard]] std::string align(const table& rows, std::vector<column> columns = {{flush::left}});

}  // namespace hmm_p2p::inline support
