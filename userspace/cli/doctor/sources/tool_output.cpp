// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/tool_output.hpp"

#include "doctor/checks/diagnosis.hpp"
#include "doctor/devices.hpp"
#include "doctor/path.hpp"
#include "doctor/sources/lspci.hpp"
#include "doctor/sources/topo_matrix.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

/// These show how GPUs reach each other, and nothing of NICs.
std::vector<source> gpu_only_tools_in(std::string_view text) {
  const auto has = [&](std::string_view part) { return contains(text, part); };
  std::vector<source> found;
  if (has("ROCm System Management") || has("between two GPUs") || has("(Topology) Numa")) {
    found.push_back(source::rocm_smi);
  }
  if (has("WEIGHT TABLE") || has("LINK TYPE TABLE") || has("HOPS TABLE") || has("ACCESS TABLE")) {
    found.push_back(source::amd_smi);
  }
  if (has("GPU 0/0") && has("Affinity")) found.push_back(source::xpu_smi);
  return found;
}

bool shows_every_path(const machine& listing, const machine& matrix) {
  return listing.gpus.size() >= matrix.gpus.size() && listing.nics.size() >= matrix.nics.size() &&
         !listing.pairs.empty() && std::ranges::all_of(listing.pairs, [&](const pair_facts& pair) {
           return path_of(listing, pair).complete;
         });
}

/// For each NIC, its distance from each GPU. lspci cannot always tell NODE from SYS, and nvidia-smi
/// counts the bridges of a switch in its own way, so those count as one.
std::vector<std::string> places_of_nics(const machine& facts) {
  std::vector<std::string> places(facts.nics.size());
  for (const pair_facts& pair : facts.pairs) {
    const path way = path_of(facts, pair);
    places[pair.nic] += way.shares_a_bridge() ? 's' : way.length == distance::phb ? 'h' : 'f';
  }
  return places;
}

/// nvidia-smi numbers GPUs in the order of their addresses. A NIC gets its name only if no other
/// is in the same place. False if the two do not list the same GPUs.
bool borrow_from_matrix(machine& listing, const machine& matrix) {
  if (listing.gpus.size() != matrix.gpus.size()) return false;
  const std::vector<std::string> in_listing = places_of_nics(listing);
  const std::vector<std::string> in_matrix = places_of_nics(matrix);
  std::map<std::string, std::vector<std::size_t>> listed_at;
  for (std::size_t nic = 0; nic < in_listing.size(); ++nic)
    listed_at[in_listing[nic]].push_back(nic);
  if (!std::ranges::all_of(in_matrix, [&](const auto& place) { return listed_at.contains(place); }))
    return false;

  for (std::size_t gpu = 0; gpu < matrix.gpus.size(); ++gpu) {
    listing.gpus[gpu].name = matrix.gpus[gpu].name;
    if (matrix.gpus[gpu].coherent == true) listing.gpus[gpu].coherent = true;
    pci_function& function = listing.pci[*listing.gpus[gpu].pci];
    if (function.driver.empty()) function.driver = "nvidia";
  }
  std::size_t unnamed = 0;
  for (std::size_t nic = 0; nic < in_matrix.size(); ++nic) {
    const std::vector<std::size_t>& candidates = listed_at[in_matrix[nic]];
    if (candidates.size() != 1 || std::ranges::count(in_matrix, in_matrix[nic]) != 1) {
      ++unnamed;
    } else {
      listing.nics[candidates.front()].name = matrix.nics[nic].name;
    }
    for (std::size_t gpu = 0; gpu < matrix.gpus.size(); ++gpu) {
      const auto stated = matrix.pairs[gpu * matrix.nics.size() + nic].stated_distance;
      pair_facts& pair = listing.pairs[gpu * listing.nics.size() + candidates.front()];
      if (candidates.size() == 1 && path_of(listing, pair).length == distance::unknown)
        pair.stated_distance = stated;
    }
  }
  if (unnamed != 0) {
    note_ignored(listing, "the names of " + count_text(unnamed) +
                              (unnamed == 1 ? " NIC" : " NICs") +
                              " in the nvidia-smi matrix, which shows no addresses to match");
  }
  return true;
}

machine combine(machine matrix, std::string_view text) {
  std::optional<machine> listing;
  try {
    listing = parse_lspci(text);
  } catch (const std::runtime_error& failure) {
    note_ignored(matrix, std::string("the output of lspci: ") + failure.what());
  }
  if (!listing) return matrix;
  if (shows_every_path(*listing, matrix)) {
    if (!borrow_from_matrix(*listing, matrix)) {
      note_ignored(*listing,
                   "the nvidia-smi matrix, whose GPUs or distances are not those of lspci");
    }
    return std::move(*listing);
  }
  matrix.unnamed_ports = listing->unnamed_ports;
  matrix.is_virtual = listing->is_virtual;
  if (!listing->pci.empty()) {
    note_ignored(
        matrix,
        "the devices that lspci lists, since it does not show the way between every GPU and NIC");
  }
  return matrix;
}

}  // namespace

std::optional<machine> parse_tool_output(std::string_view text) {
  std::optional<machine> facts = parse_topo_matrix(text);
  facts = facts ? combine(std::move(*facts), text) : parse_lspci(text);
  for (const source tool : gpu_only_tools_in(text)) {
    if (facts) {
      note_ignored(*facts,
                   "the output of " + std::string(to_string(tool)) + ", which shows no NIC");
    } else {
      facts.emplace().origin = tool;
    }
  }
  return facts;
}

std::vector<std::string> tools_in(std::string_view text) {
  std::vector<std::string> names;
  if (has_topo_matrix(text)) names.emplace_back(to_string(source::topo_matrix));
  if (has_lspci(text)) names.emplace_back(to_string(source::lspci));
  for (const source tool : gpu_only_tools_in(text)) names.emplace_back(to_string(tool));
  return names;
}

void note_ignored(machine& facts, const std::string& what) {
  facts.ignored = facts.ignored ? *facts.ignored + "; and " + what : what;
}

}  // namespace hmm_p2p::doctor
