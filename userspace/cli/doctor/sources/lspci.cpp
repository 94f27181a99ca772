// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/lspci.hpp"

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/path.hpp"
#include "doctor/sources/lspci_names.hpp"
#include "doctor/sources/lspci_tree.hpp"
#include "doctor/sources/pci_config.hpp"
#include "doctor/sources/tool_output.hpp"
#include "support/text.hpp"

#include <linux/pci_regs.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

using text_lines = std::span<const std::string_view>;

constexpr std::size_t bytes_per_hex_line = 16;

constexpr name_table<4> port_names{{{"Root Port", PCI_EXP_TYPE_ROOT_PORT},
                                    {"Root Complex Integrated", PCI_EXP_TYPE_RC_END},
                                    {"Upstream Port", PCI_EXP_TYPE_UPSTREAM},
                                    {"Downstream Port", PCI_EXP_TYPE_DOWNSTREAM}}};
constexpr name_table<5> acs_flags{{{"SrcValid+", PCI_ACS_SV},
                                   {"ReqRedir+", PCI_ACS_RR},
                                   {"CmpltRedir+", PCI_ACS_CR},
                                   {"EgressCtrl+", PCI_ACS_EC},
                                   {"DirectTrans+", PCI_ACS_DT}}};

std::uint16_t hex16(std::string_view text) {
  return static_cast<std::uint16_t>(leading_number(text, 16));
}

std::string_view first_word(std::string_view line) {
  return line.substr(0, line.find_first_of(" \t"));
}

/// "[DDDD:]BB:SS.F"
std::optional<std::string> parse_address(std::string_view word) {
  if (word.size() < 7 || word[word.size() - 2] != '.') return std::nullopt;
  std::vector<std::string_view> parts = split(word, ":.");
  if (parts.size() == 3) parts.insert(parts.begin(), "0");
  if (parts.size() != 4 || !std::ranges::all_of(parts, is_hex) || parts[0].size() > 5 ||
      parts[1].size() != 2 || parts[2].size() != 2 || parts[3] > "7") {
    return std::nullopt;
  }
  return pci_address(static_cast<unsigned>(leading_number(parts[0], 16)), hex16(parts[1]),
                     hex16(parts[2]), hex16(parts[3]));
}

/// The first line of a function is "address class: name". With -PP the address is a path from the
/// root, "0000:00:01.0/3b:00.0", and with -P the same without bus numbers, "00:01.0/00.0".
std::optional<std::string> heading_address(std::string_view line) {
  const std::string_view path = first_word(line);
  if (!contains(line.substr(path.size()), ": ")) return std::nullopt;
  auto root = parse_address(path.substr(0, path.find('/')));
  if (!root || !contains(path, "/")) return root;

  const std::string_view last = path.substr(path.rfind('/') + 1);
  if (last.size() == 4 && last[2] == '.') {
    throw std::runtime_error("`lspci -P` leaves the bus numbers out; give `sudo lspci -vvv`");
  }
  return parse_address(root->substr(0, root->find(':') + 1).append(last));
}

void parse_heading(std::string_view line, pci_function& function) {
  const std::string_view rest = trim(line.substr(first_word(line).size()));
  function.class_id = class_named(rest.substr(0, rest.find(": ")));
  parse_device_name(trim(after(rest, ": ")), function);
}

bool is_acs_control(std::string_view line) {
  return line.starts_with("ACSCtl:") && contains(line, "EgressCtrl");
}

void parse_acs_control(std::string_view line, pci_function& function) {
  function.acs = acs_state::present;
  for (const auto& [name, bit] : acs_flags) function.acs_control |= contains(line, name) ? bit : 0;
}

/// "256M", "16GB"
std::uint64_t parse_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::size_t unit = std::string_view("KMGT").find(text.substr(digits, 1));
  const bool has_unit = digits < text.size() && unit != std::string_view::npos;
  return leading_number(text) << (has_unit ? 10 * (unit + 1) : 0);
}

void raise(std::optional<std::uint64_t>& largest, std::uint64_t size) {
  largest = std::max(largest.value_or(0), size);
}

void parse_link(std::string_view line, double& speed, unsigned& width) {
  const std::string_view number = after(line, "Speed ").substr(0, 4);
  std::from_chars(number.data(), number.data() + number.size(), speed, std::chars_format::fixed);
  width = static_cast<unsigned>(leading_number(after(line, "Width x")));
}

void parse_detail(std::string_view line, unplaced_function& function, pcie_link& link) {
  pci_function& facts = function.facts;
  if (line.starts_with("Bus:") && contains(line, "secondary=")) {
    function.secondary_bus = hex16(after(line, "secondary="));
  } else if (contains(line, "NUMA node")) {
    facts.numa_node = leading_number(trim(after(after(line, "NUMA nod"), " ")));
  } else if (line.starts_with("Kernel driver in use:")) {
    facts.driver = trim(after(line, ":"));
  } else if (contains(line, "Memory at") && contains(line, "[size=")) {
    raise(facts.bar_size, parse_size(after(line, "[size=")));
  } else if (line.starts_with("BAR ") && contains(line, "current size: ")) {
    raise(facts.bar_size, parse_size(after(line, "current size: ")));
    for (const std::string_view size : split(after(line, "supported:"), " \t")) {
      raise(facts.bar_limit, parse_size(size));
    }
  } else if (line.starts_with("Capabilities:") && contains(line, "] Express")) {
    function.port_type = look_up(port_names, line).value_or(PCI_EXP_TYPE_ENDPOINT);
  } else if (contains(line, "<access denied>")) {
    facts.acs = acs_state::unreadable;
  } else if (is_acs_control(line) && facts.acs != acs_state::present) {
    // A second one is that of a function whose heading grep has left out.
    parse_acs_control(line, facts);
  } else if (line.starts_with("ATSCtl:")) {
    facts.ats = contains(line, "Enable+");
  } else if (line.starts_with("RlxdOrd")) {
    facts.relaxed_ordering = line.starts_with("RlxdOrd+");
  } else if (line.starts_with("LnkCap:")) {
    parse_link(line, link.max_speed, link.max_width);
  } else if (line.starts_with("LnkSta:")) {
    parse_link(line, link.speed, link.width);
  }
}

/// A capability that is not listed is absent only if the list reaches the extended ones and was
/// not cut short.
void infer_absences(text_lines details, bool followed, pci_function& function) {
  const auto mentions = [&](std::string_view text) {
    return std::ranges::any_of(details, [&](auto line) { return contains(line, text); });
  };
  const auto is_extended = [](std::string_view line) {
    const std::string_view offset = after(line, "Capabilities: [");
    return offset.size() > 3 && is_hex(offset.substr(0, 3));
  };
  if (!std::ranges::any_of(details, is_extended) || !(followed || !function.driver.empty())) return;
  if (function.acs == acs_state::unknown && !mentions("Access Control")) {
    function.acs = acs_state::absent;
  }
  if (!function.ats && !mentions("Address Translation")) function.ats = false;
  if (!function.bar_limit && !mentions("Resizable BAR") && !mentions("] #15")) {
    function.bar_limit = 0;
  }
}

/// The hex lines up to the first gap, since libpci would take a missing line for data.
std::string hex_dump_of(text_lines details) {
  std::string dump;
  std::size_t offset = 0;
  for (const std::string_view line : details) {
    const std::string_view label = first_word(line);
    if (!label.ends_with(':') || label.size() < 3 || label.size() > 4 ||
        !is_hex(label.substr(0, label.size() - 1)) || leading_number(label, 16) != offset) {
      continue;
    }
    const auto bytes = split(line.substr(label.size()), " \t");
    const auto is_byte = [](std::string_view word) { return word.size() == 2 && is_hex(word); };
    if (bytes.size() != bytes_per_hex_line || !std::ranges::all_of(bytes, is_byte)) continue;
    dump += label;
    for (const std::string_view byte : bytes) dump.append(" ").append(byte);
    dump += '\n';
    offset += bytes_per_hex_line;
  }
  return dump;
}

unplaced_function parse_function(const std::string& address, text_lines lines, bool followed) {
  unplaced_function function;
  function.facts.address = address;
  parse_heading(lines.front(), function.facts);
  pcie_link link;
  for (const std::string_view line : lines.subspan(1)) parse_detail(line, function, link);
  if (link.width != 0 && link.max_width != 0) function.facts.link = link;
  infer_absences(lines.subspan(1), followed, function.facts);
  return function;
}

std::string bus_of(const std::string& address) { return address.substr(0, address.rfind(':')); }

/// Buses are numbered away from the root, so in order of address a bridge precedes its children.
std::vector<pci_function> build_tree(std::vector<unplaced_function> functions) {
  std::ranges::sort(functions, {}, [](const auto& function) { return function.facts.address; });
  std::map<std::string, std::size_t> bridge_to;
  std::vector<pci_function> placed;
  for (auto& [facts, secondary_bus, port_type, on_root_bus] : functions) {
    if (!placed.empty() && placed.back().address == facts.address) {
      throw std::runtime_error(facts.address + " is listed twice; give one lspci run at a time");
    }
    const std::string bus = bus_of(facts.address);
    if (const auto above = bridge_to.find(bus); above != bridge_to.end()) {
      facts.parent = above->second;
      facts.root_bus = placed[above->second].root_bus;
    } else if (on_root_bus || port_type == PCI_EXP_TYPE_ROOT_PORT ||
               port_type == PCI_EXP_TYPE_RC_END || bus == "0000:00") {
      facts.root_bus = bus;
    }
    if (secondary_bus.value_or(0) != 0) {
      const auto domain = static_cast<unsigned>(leading_number(bus, 16));
      bridge_to[bus_of(pci_address(domain, *secondary_bus, 0, 0))] = placed.size();
    }
    placed.push_back(std::move(facts));
  }
  return placed;
}

/// A command, as people paste it with its output, or a line of `lspci -t`.
bool ends_a_listing(std::string_view line) {
  return contains(line, "lspci ") || starts_a_tree(line);
}

struct lspci_lines {
  explicit lspci_lines(std::string_view text) : lines(lines_of(text)) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string_view line = lines[i] = trim(lines[i]);
      if (auto address = heading_address(line)) {
        blocks.push_back({std::move(*address), i, i + 1});
        require_within(blocks.size(), most_functions, "PCI functions");
      } else if (!blocks.empty() && blocks.back().end == i && !ends_a_listing(line)) {
        ++blocks.back().end;
      } else if (const std::size_t at = line.find("ACSCtl:"); at != std::string_view::npos) {
        count_unnamed(line.substr(at));
      }
    }
  }

  void count_unnamed(std::string_view line) {
    if (!is_acs_control(line)) return;
    pci_function port;
    parse_acs_control(line, port);
    ++unnamed.ports;
    if (redirects(port)) ++unnamed.redirecting;
  }

  /// One function's lines.
  struct block {
    std::string address;
    std::size_t first;
    std::size_t end;
  };

  std::vector<std::string_view> lines;
  std::vector<block> blocks;
  acs_tally unnamed;
};

std::vector<unplaced_function> parse_functions(const lspci_lines& listing) {
  std::vector<unplaced_function> functions;
  std::string dump;
  for (const auto& [address, first, end] : listing.blocks) {
    const text_lines block = text_lines(listing.lines).first(end).subspan(first);
    functions.push_back(
        parse_function(address, block, functions.size() + 1 < listing.blocks.size()));
    if (const std::string hex = hex_dump_of(block); !hex.empty()) {
      dump.append(address).append(" function\n").append(hex).append("\n");
    }
  }
  if (!dump.empty()) read_dumped_config(dump, functions);
  return functions;
}

/// The tree places what a listing names.
void merge_tree(std::vector<unplaced_function>& functions, std::vector<unplaced_function> tree) {
  std::map<std::string, std::size_t> listed;
  for (std::size_t i = 0; i < functions.size(); ++i) listed[functions[i].facts.address] = i;
  for (unplaced_function& branch : tree) {
    const auto found = listed.find(branch.facts.address);
    if (found == listed.end()) {
      functions.push_back(std::move(branch));
      continue;
    }
    unplaced_function& function = functions[found->second];
    if (!function.secondary_bus) function.secondary_bus = branch.secondary_bus;
    function.on_root_bus = branch.on_root_bus;
  }
}

}  // namespace

bool has_lspci(std::string_view text) {
  return contains(text, "ACSCtl:") ||
         std::ranges::any_of(lines_of(text), [](std::string_view line) {
           return starts_a_tree(line) ||
                  (parse_address(first_word(trim(line))) && contains(line, ": "));
         });
}

std::optional<machine> parse_lspci(std::string_view text) {
  const lspci_lines listing(text);
  std::vector<unplaced_function> functions = parse_functions(listing);
  machine facts;
  facts.origin = source::lspci;
  if (listing.unnamed.ports != 0) facts.unnamed_ports = listing.unnamed;
  try {
    std::vector<unplaced_function> tree = parse_lspci_tree(text);
    const auto is_named = [](const unplaced_function& branch) {
      return !branch.facts.description.empty();
    };
    if (functions.empty() && !tree.empty() && std::ranges::none_of(tree, is_named)) {
      throw std::runtime_error("the tree of `lspci -t` names no device; give `sudo lspci -vvv`");
    }
    merge_tree(functions, std::move(tree));
  } catch (const std::runtime_error& failure) {
    if (functions.empty()) throw;
    note_ignored(facts, std::string("a part of the file: ") + failure.what());
  }
  if (functions.empty() && !facts.unnamed_ports) return std::nullopt;
  facts.pci = build_tree(std::move(functions));
  check_limits(facts);
  complete_devices(facts);
  return facts;
}

}  // namespace hmm_p2p::doctor
