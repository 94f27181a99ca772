// SPDX-License-Identifier: GPL-2.0
// The matrix is read as one run of words, since pastes lose tabs and wrap or join lines.
#include "doctor/sources/topo_matrix.hpp"

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/nic_models.hpp"
#include "doctor/path.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

using words = std::span<const std::string_view>;

constexpr std::size_t most_columns = 512;
// How far from the first row the header and the rest are looked for.
constexpr std::size_t longest_header = std::size_t{64} << 10;
constexpr std::size_t longest_body = std::size_t{4} << 20;
constexpr const char* between_words = " \t\n|`*\"";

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

/// The text from the first row on, which starts with a GPU's distance to itself.
std::string_view from_first_row(std::string_view text) {
  constexpr std::string_view name = "GPU0";
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos;
       at += name.size()) {
    const std::string_view rest = text.substr(at + name.size());
    const std::size_t cell = rest.find_first_not_of(between_words);
    if (cell != 0 && cell != std::string_view::npos && rest[cell] == 'X' &&
        (cell + 1 == rest.size() || contains(between_words, rest.substr(cell + 1, 1)))) {
      return text.substr(at);
    }
  }
  return {};
}

/// A paste that drops tabs fuses words of the header. Every column's name ends with a digit.
std::vector<std::string_view> unfused(std::string_view word) {
  const auto starts_a_name = [](std::string_view rest) {
    return is_verbs_name(rest) ||
           std::ranges::any_of(std::array{"GPU", "NIC", "CPU", "NUMA", "ib"},
                               [&](auto start) { return rest.starts_with(start); });
  };
  std::vector<std::string_view> names;
  std::size_t start = 0;
  for (std::size_t at = 1; at < word.size(); ++at) {
    if (std::isdigit(static_cast<unsigned char>(word[at - 1])) == 0 ||
        !starts_a_name(word.substr(at)))
      continue;
    names.push_back(word.substr(start, at - start));
    start = at;
  }
  names.push_back(word.substr(start));
  return names;
}

std::string_view header_of(std::string_view before_rows) {
  before_rows.remove_prefix(before_rows.size() - std::min(before_rows.size(), longest_header));
  const std::size_t first = before_rows.rfind("GPU0");
  if (first == std::string_view::npos) {
    throw std::runtime_error(
        "the nvidia-smi matrix lacks its header line, which names the columns");
  }
  return before_rows.substr(first);
}

std::vector<std::string_view> columns_of(std::string_view header, words body) {
  const std::vector<std::string_view> header_words = split(header, between_words);
  // A word that names a row is one name, whatever it looks like.
  std::set<std::string_view> fused;
  for (const std::string_view word : header_words) {
    if (unfused(word).size() > 1) fused.insert(word);
  }
  for (auto word = body.begin(); word != body.end() && !fused.empty(); ++word) fused.erase(*word);

  std::vector<std::string_view> columns;
  for (const std::string_view word : header_words) {
    for (const std::string_view name : fused.contains(word) ? unfused(word) : std::vector{word}) {
      if (name.starts_with("CPU") || name.starts_with("NUMA") ||
          (name.starts_with("GPU") && !is_gpu(name)) || name.starts_with("--") ||
          name.starts_with(":-")) {
        return columns;
      }
      columns.push_back(name);
      require_within(columns.size(), most_columns, "columns in the nvidia-smi matrix");
    }
  }
  return columns;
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

/// The third of the values after the cells is the NUMA node of the GPU's own memory, if it is one.
bool shows_numa_id(words row_end) {
  const auto end = std::ranges::find_if(row_end, [](std::string_view word) {
    return word != "N/A" && word.find_first_not_of("0123456789,-") != std::string_view::npos;
  });
  const words values(row_end.begin(), end);
  return values.size() >= 3 && std::ranges::none_of(values.subspan(2), [](std::string_view word) {
           return word == "N/A" || word.starts_with('-');
         });
}

/// Newer drivers number the NICs, and name them in a legend below.
std::map<std::string_view, std::string_view> legend_of(words below) {
  std::map<std::string_view, std::string_view> names;
  for (std::size_t i = 0; i + 1 < below.size(); ++i) {
    const std::string_view label = below[i].substr(0, below[i].size() - 1);
    if (below[i].ends_with(':') && is_numbered(label, "NIC")) names.emplace(label, below[i + 1]);
  }
  return names;
}

}  // namespace

bool has_topo_matrix(std::string_view text) { return !from_first_row(text).empty(); }

std::optional<machine> parse_topo_matrix(std::string_view text) {
  const std::string_view rows = from_first_row(text);
  if (rows.empty()) return std::nullopt;
  if (has_topo_matrix(rows.substr(1))) {
    throw std::runtime_error("it holds more than one nvidia-smi matrix; give one at a time");
  }
  const std::string_view header = header_of(text.substr(0, text.size() - rows.size()));
  const std::vector<std::string_view> body = split(rows.substr(0, longest_body), between_words);
  const std::vector<std::string_view> columns = columns_of(header, body);
  const auto legend = legend_of(body);
  const bool has_numa_ids = contains(after(header, "NUMA"), "ID");
  words rest = body;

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
      if (has_numa_ids && shows_numa_id(rest)) facts.gpus.back().coherent = true;
    } else {
      const auto named = legend.find(columns[index]);
      facts.nics.emplace_back().name = named != legend.end() ? named->second : columns[index];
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
