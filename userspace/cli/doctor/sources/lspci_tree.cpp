// SPDX-License-Identifier: GPL-2.0
// In `lspci -t`, a "+" within a line opens a list of the functions on a bus, and later lines go on
// with it in the same column: after "+-" if more follow, and after "\-" for the last. Either the
// columns or these marks give a line's place, so a paste may lose lines or spaces, but not both.
#include "doctor/sources/lspci_tree.hpp"

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/sources/lspci_names.hpp"

#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

/// "SS.F"
bool starts_with_slot(std::string_view text) {
  return text.size() >= 4 && is_hex(text.substr(0, 2)) && text[2] == '.' && text[3] >= '0' &&
         text[3] <= '7';
}

/// "[DDDD:BB]"
bool starts_with_bus(std::string_view text) {
  const std::size_t colon = text.substr(0, 7).find(':');
  return text.starts_with('[') && (colon == 5 || colon == 6) && is_hex(text.substr(1, colon - 1)) &&
         text.size() > colon + 3 && is_hex(text.substr(colon + 1, 2)) && text[colon + 3] == ']';
}

/// Where the first entry of a line starts, if it is a line of a tree. Markdown eats backslashes.
std::optional<std::size_t> first_entry(std::string_view line) {
  const std::size_t at = line.find_first_not_of(" \t|+-\\`");
  if (at == 0 || at == std::string_view::npos || line[at - 1] != '-') return std::nullopt;
  return starts_with_slot(line.substr(at)) || starts_with_bus(line.substr(at)) ? std::optional(at)
                                                                               : std::nullopt;
}

class tree_reader {
 public:
  explicit tree_reader(bool by_columns) : by_columns_(by_columns) {}

  /// False if a line has no place.
  bool read(const std::vector<std::string_view>& lines) {
    add_entries(lines.front(), lines.front().find('-'), {});
    for (std::size_t i = 1; i < lines.size(); ++i) {
      const std::size_t entry = *first_entry(lines[i]);
      while (by_columns_ && !open_.empty() && open_.back().column + 2 > entry) open_.pop_back();
      if (open_.empty() || (by_columns_ && open_.back().column + 2 != entry)) return false;
      const bus_place bus = open_.back().bus;
      if (!lines[i].substr(0, entry).ends_with("+-")) open_.pop_back();
      add_entries(lines[i], entry, bus);
    }
    return by_columns_ || open_.empty();
  }

  std::vector<unplaced_function> functions;

 private:
  struct bus_place {
    unsigned domain = 0;
    unsigned number = 0;
    bool is_root = true;
  };
  struct open_list {
    std::size_t column;
    bus_place bus;
  };

  static unsigned hex(std::string_view text) {
    return static_cast<unsigned>(leading_number(text, 16));
  }

  void add_entries(std::string_view line, std::size_t at, bus_place bus) {
    while (at < line.size()) {
      const std::string_view rest = line.substr(at);
      if (rest.front() == '+' || rest.front() == '-') {
        if (rest.front() == '+') open_.push_back({at, bus});
        require_within(open_.size(), 2 * deepest_bridges, "levels in the tree of `lspci -t`");
        ++at;
      } else if (starts_with_bus(rest)) {
        bus.domain = hex(rest.substr(1));
        bus.number = hex(after(rest, ":"));
        at += rest.find(']') + 1;
      } else if (starts_with_slot(rest)) {
        at += add_function(rest, bus);
      } else {
        return;
      }
    }
  }

  /// Returns how much of `text` it took. A bridge moves `bus` to the one below it.
  std::size_t add_function(std::string_view text, bus_place& bus) {
    require_within(functions.size() + 1, most_functions, "PCI functions");
    unplaced_function& function = functions.emplace_back();
    function.facts.address = pci_address(bus.domain, bus.number, hex(text), hex(text.substr(3, 1)));
    function.on_root_bus = bus.is_root;
    const std::string_view rest = text.substr(4);
    if (!rest.starts_with('-')) {
      parse_device_name(trim(rest), function.facts);
      function.facts.class_id = class_implied(function.facts);
      return text.size();
    }
    function.facts.class_id = pci_class::bridge;
    const std::size_t end = rest.find(']');
    if (!rest.starts_with("-[") || end == std::string_view::npos) return text.size();
    // "[03-05]", or "[0000:03-05]" in old versions.
    const std::string_view range = rest.substr(2, end - 2);
    bus.number = hex(contains(range, ":") ? after(range, ":") : range);
    bus.is_root = false;
    function.secondary_bus = bus.number;
    return 4 + end + 1;
  }

  bool by_columns_;
  std::vector<open_list> open_;
};

}  // namespace

bool starts_a_tree(std::string_view line) {
  const auto entry = first_entry(line);
  if (!entry || !starts_with_bus(line.substr(*entry))) return false;
  const std::string_view lead = trim(line.substr(0, *entry));
  return lead == "-" || lead == "-+-";
}

std::vector<unplaced_function> parse_lspci_tree(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  std::erase_if(lines, [](std::string_view line) { return !first_entry(line); });
  const auto is_drawn = [](std::string_view line) {
    return contains(line, "+-") || contains(line, "-[");
  };
  if (std::ranges::none_of(lines, is_drawn)) return {};
  if (starts_a_tree(lines.front())) {
    const auto has_first_bus = [](std::string_view line) { return contains(line, "[0000:00]"); };
    if (std::ranges::count_if(lines, has_first_bus) > 1) {
      throw std::runtime_error("it holds more than one tree of `lspci -t`; give one at a time");
    }
    for (const bool by_columns : {true, false}) {
      tree_reader reader(by_columns);
      if (reader.read(lines)) return std::move(reader.functions);
    }
  }
  throw std::runtime_error(
      "the tree of `lspci -t` has lost lines, so its devices have no certain place; give `sudo "
      "lspci -vvv`");
}

}  // namespace hmm_p2p::doctor
