// SPDX-License-Identifier: GPL-2.0
// The matrix is read as one run of words, since pastes lose tabs and wrap or join lines.
#include "doctor/sources/topo_matrix.hpp"

#include "doctor/devices.hpp"
#include "doctor/path.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

using words = std::span<const std::string_view>;

constexpr std::size_t most_columns = 512;

bool is_numbered(std::string_view word, std::string_view prefix) {
  return word.starts_with(prefix) && word.size() > prefix.size() &&
         word.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

bool is_gpu(std::string_view word) { return is_numbered(word, "GPU"); }

std::optional<distance> parse_cell(std::string_view word) {
  if (word == "SOC") return distance::sys;
  if (word == "X" || word == "C2C" || is_numbered(word, "NV")) return distance::unknown;
  for (const auto known :
       {distance::pix, distance::pxb, distance::phb, distance::node, distance::sys}) {
    if (word == to_string(known)) return known;
  }
  return std::nullopt;
}

/// The first row starts with a GPU's distance to itself.
words from_first_row(words text) {
  const auto row = std::ranges::adjacent_find(
      text, [](auto name, auto cell) { return name == "GPU0" && cell == "X"; });
  return {row, text.end()};
}

words columns_of(words before_rows) {
  const auto first = std::find(before_rows.rbegin(), before_rows.rend(), "GPU0");
  if (first == before_rows.rend()) {
    throw std::runtime_error(
        "the nvidia-smi matrix lacks its header line, which names the columns");
  }
  const words header(first.base() - 1, before_rows.end());
  const auto end = std::ranges::find_if(header, [](std::string_view word) {
    return word == "CPU" || word == "NUMA" || word.starts_with("--") || word.starts_with(":-");
  });
  if (end - header.begin() > std::ptrdiff_t{most_columns}) {
    throw std::runtime_error("the nvidia-smi matrix has more than " + std::to_string(most_columns) +
                             " columns");
  }
  return {header.begin(), end};
}

/// Takes the row of `columns[index]` off the front of `rest`.
std::vector<distance> take_row(words& rest, words columns, std::size_t index) {
  const std::string row = "row " + std::string(columns[index]) + " of the nvidia-smi matrix";
  const auto name = std::ranges::find(rest, columns[index]);
  if (name == rest.end()) throw std::runtime_error(row + " is missing");
  rest = {name + 1, rest.end()};

  std::vector<distance> cells;
  for (; cells.size() < columns.size(); rest = rest.subspan(1)) {
    const std::string column(columns[cells.size()]);
    // NOLINTBEGIN(performance-inefficient-string-concatenation): a throw ends the loop
    if (rest.empty()) throw std::runtime_error(row + " ends before column " + column);
    const auto cell = parse_cell(rest.front());
    if (!cell || (rest.front() == "X") != (cells.size() == index)) {
      throw std::runtime_error(row + " has '" + std::string(rest.front().substr(0, 40)) +
                               "' in column " + column + "; is it all of `nvidia-smi topo -m`?");
    }
    // NOLINTEND(performance-inefficient-string-concatenation)
    cells.push_back(*cell);
  }
  if (!rest.empty() && parse_cell(rest.front())) {
    throw std::runtime_error(row + " has more cells than the header has columns");
  }
  return cells;
}

/// After the cells come the CPU affinity, then the NUMA affinity.
bool shows_no_numa_node(words row_end) {
  return row_end.size() > 1 && (row_end[1] == "N/A" || row_end[1] == "-1");
}

/// Newer drivers number the NICs, and name them in a legend below.
std::string verbs_name(std::string_view column, words below) {
  const auto entry = std::ranges::find(below, std::string(column) + ":");
  const bool named = is_numbered(column, "NIC") && below.end() - entry > 1;
  return std::string(named ? entry[1] : column);
}

}  // namespace

std::optional<machine> parse_topo_matrix(std::string_view text) {
  const std::vector<std::string_view> all = split(text, " \t\n|`*\"");
  words rest = from_first_row(all);
  if (rest.empty()) return std::nullopt;
  if (!from_first_row(rest.subspan(1)).empty()) {
    throw std::runtime_error("it holds more than one nvidia-smi matrix; give one at a time");
  }
  const words columns = columns_of(words(all).first(all.size() - rest.size()));

  machine facts;
  facts.origin = source::topo_matrix;
  facts.numa_hidden = true;
  std::vector<std::vector<distance>> gpu_rows;
  std::vector<std::size_t> nic_columns;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (is_gpu(columns[index])) {
      facts.gpus.emplace_back().name = columns[index];
      gpu_rows.push_back(take_row(rest, columns, index));
      facts.numa_hidden = facts.numa_hidden && shows_no_numa_node(rest);
    } else {
      facts.nics.emplace_back().name = verbs_name(columns[index], rest);
      nic_columns.push_back(index);
    }
  }
  complete_devices(facts);
  for (pair_facts& pair : facts.pairs) {
    pair.stated_distance = gpu_rows[pair.gpu][nic_columns[pair.nic]];
  }
  return facts;
}

}  // namespace hmm_p2p::doctor
