// SPDX-License-Identifier: GPL-2.0
#include "support/table.hpp"

#include <algorithm>

namespace hmm_p2p::inline support {

std::string align(const table& rows, std::vector<column> columns) {
  for (const auto& row : rows) {
    columns.resize(std::max(columns.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      columns[i].least_width = std::max(columns[i].least_width, row[i].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(columns[i].least_width - row[i].size(), ' ');
      if (i > 0) text += "  ";
      text += columns[i].side == flush::left ? row[i] + padding : padding + row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace hmm_p2p::inline support
