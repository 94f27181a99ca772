// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/lspci.hpp"

#include "doctor/devices.hpp"
#include "doctor/sources/pci_config.hpp"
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
template <std::size_t Size>
using name_table = std::array<std::pair<std::string_view, std::uint16_t>, Size>;

constexpr std::size_t most_functions = 16384;
constexpr std::size_t bytes_per_hex_line = 16;

constexpr name_table<9> class_names{{{"VGA compatible", pci_class::vga},
                                     {"3D controller", pci_class::three_d},
                                     {"Display controller", pci_class::other_display},
                                     {"Processing accelerators", pci_class::accelerator},
                                     {"Ethernet controller", pci_class::ethernet},
                                     {"Infiniband controller", pci_class::infiniband},
                                     {"InfiniBand", pci_class::serial_infiniband},
                                     {"Network controller", pci_class::other_network},
                                     {"PCI bridge", pci_class::bridge}}};
constexpr name_table<5> vendor_names{{{"Mellanox", vendor::mellanox},
                                      {"NVIDIA", vendor::nvidia},
                                      {"[AMD/ATI]", vendor::amd_graphics},
                                      {"ATI Technologies", vendor::amd_graphics},
                                      {"Intel Corporation", vendor::intel}}};
constexpr name_table<4> port_names{{{"Root Port", PCI_EXP_TYPE_ROOT_PORT},
                                    {"Root Complex Integrated", PCI_EXP_TYPE_RC_END},
                                    {"Upstream Port", PCI_EXP_TYPE_UPSTREAM},
                                    {"Downstream Port", PCI_EXP_TYPE_DOWNSTREAM}}};
constexpr name_table<4> acs_flags{{{"SrcValid+", PCI_ACS_SV},
                                   {"ReqRedir+", PCI_ACS_RR},
                                   {"CmpltRedir+", PCI_ACS_CR},
                                   {"EgressCtrl+", PCI_ACS_EC}}};

template <std::size_t Size>
std::optional<std::uint16_t> look_up(const name_table<Size>& table, std::string_view text) {
  for (const auto& [name, value] : table) {
    if (contains(text, name)) return value;
  }
  return std::nullopt;
}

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

/// Names, numbers (-n) or both (-nn).
void parse_heading(std::string_view line, pci_function& function) {
  const std::string_view rest = trim(line.substr(first_word(line).size()));
  const std::string_view kind = rest.substr(0, rest.find(": "));
  const std::string_view name = trim(after(rest, ": "));
  function.description = trim(name.substr(0, std::min(name.find("(rev "), name.find("(prog-if"))));
  function.class_id = look_up(class_names, kind).value_or(0);
  function.vendor = look_up(vendor_names, name).value_or(0);
  for (const std::string_view word : split(kind, " []")) {
    if (word.size() == 4 && is_hex(word)) function.class_id = hex16(word);
  }
  for (const std::string_view word : split(name, " []")) {
    if (word.size() == 9 && word[4] == ':' && is_hex(word.substr(0, 4)) && is_hex(word.substr(5))) {
      function.vendor = hex16(word);
      function.device = hex16(word.substr(5));
    }
  }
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
  } else if (line.starts_with("ACSCtl:") && contains(line, "EgressCtrl")) {
    facts.acs = acs_state::present;
    for (const auto& [name, bit] : acs_flags) facts.acs_control |= contains(line, name) ? bit : 0;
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
  for (auto& [facts, secondary_bus, port_type] : functions) {
    if (!placed.empty() && placed.back().address == facts.address) {
      throw std::runtime_error(facts.address + " is listed twice; give one lspci run at a time");
    }
    const std::string bus = bus_of(facts.address);
    if (const auto above = bridge_to.find(bus); above != bridge_to.end()) {
      facts.parent = above->second;
      facts.root_bus = placed[above->second].root_bus;
    } else if (port_type == PCI_EXP_TYPE_ROOT_PORT || port_type == PCI_EXP_TYPE_RC_END ||
               bus == "0000:00") {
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

}  // namespace

std::optional<machine> parse_lspci(std::string_view text) {
  std::vector<std::string_view> lines = split(text, "\n");
  std::vector<std::pair<std::size_t, std::string>> headings;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    lines[i] = trim(lines[i]);
    if (auto address = heading_address(lines[i])) headings.emplace_back(i, std::move(*address));
  }
  if (headings.empty()) return std::nullopt;
  if (headings.size() > most_functions) {
    throw std::runtime_error("it lists more than " + std::to_string(most_functions) + " functions");
  }

  std::vector<unplaced_function> functions;
  std::string dump;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    const auto& [first, address] = headings[i];
    const bool followed = i + 1 < headings.size();
    const text_lines block =
        text_lines(lines).first(followed ? headings[i + 1].first : lines.size()).subspan(first);
    functions.push_back(parse_function(address, block, followed));
    if (const std::string hex = hex_dump_of(block); !hex.empty()) {
      dump.append(address).append(" function\n").append(hex).append("\n");
    }
  }
  if (!dump.empty()) read_dumped_config(dump, functions);

  machine facts;
  facts.origin = source::lspci;
  facts.pci = build_tree(std::move(functions));
  complete_devices(facts);
  return facts;
}

}  // namespace hmm_p2p::doctor
