// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/input.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>

#include "doctor/limits.hpp"
#include "doctor/sources/nccl_xml.hpp"
#include "doctor/sources/paste.hpp"
#include "doctor/sources/snapshot.hpp"
#include "doctor/sources/tool_output.hpp"
#include "doctor/sources/topology.hpp"
#include "doctor/sources/xml_tags.hpp"
#include "support/files.hpp"
#include "support/size.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace hmm_p2p::doctor {
namespace {

std::string read_all(int fd) {
  if (auto bytes = read_to_end(fd, largest_input, "it")) return std::move(*bytes);
  throw std::runtime_error("it is larger than the limit of " + rounded_size_text(largest_input));
}

/// A snapshot below a prompt, or in a code fence.
std::string_view snapshot_within(std::string_view text) {
  const std::size_t start = text.find("\n{");
  if (start == std::string_view::npos || !contains(text, snapshot_format)) return {};
  text.remove_prefix(start);
  return text.substr(0, text.rfind('}') + 1);
}

std::string why_unrecognised(std::string_view text) {
  if (text.empty()) return "it is empty";
  if (contains(text, " \"Host bridge") ||
      (contains(text, "\nClass:") && contains(text, "\nVendor:"))) {
    return "it is the machine-readable form of `lspci -m`; give `sudo lspci -vvv`";
  }
  if (contains(text, "NVIDIA-SMI ")) {
    return "it is nvidia-smi's summary; give the output of `nvidia-smi topo -m`";
  }
  if (contains(text, "GPU0") && contains(text, "Affinity")) {
    return "the nvidia-smi matrix has no row for GPU0";
  }
  if (text.starts_with("Machine") && contains(text, "L#0")) {
    return "it is lstopo's text; give the XML of `lstopo FILE.xml`";
  }
  if (contains(text, "<graphs")) {
    return "it is NCCL's graph; give the file that NCCL_TOPO_DUMP_FILE names";
  }
  return "it is not a doctor snapshot, hwloc or NCCL XML, lspci output or `nvidia-smi topo -m`";
}

/// Reads `part`, a view of `text`, and tells of any tool's output around it.
machine parse_part(machine (*parse)(std::string_view), std::string_view part,
                   const std::string& text) {
  machine facts = parse(part);
  const auto start = static_cast<std::size_t>(part.data() - text.data());
  const std::string around = text.substr(0, start) + "\n" + text.substr(start + part.size());
  for (const std::string& tool : tools_in(clean_paste(around)))
    note_ignored(facts, "the output of " + tool);
  if (contains(around, "<topology") || contains(around, "<system")) note_ignored(facts, "more XML");
  return facts;
}

machine parse_text(const std::string& text) {
  if (trim(text).starts_with('{')) return parse_snapshot(text);
  if (const auto pasted = snapshot_within(text); !pasted.empty())
    return parse_part(parse_snapshot, pasted, text);
  if (contains(text, "<topology"))
    return parse_part(parse_hwloc_xml, element_within(text, "topology"), text);
  const std::string pasted = clean_paste(text);
  std::optional<machine> facts = parse_tool_output(pasted);
  if (contains(text, "<system version") || contains(text, "<cpu numaid")) {
    if (!facts || facts->pairs.empty())
      return parse_part(parse_nccl_xml, element_within(text, "system"), text);
    note_ignored(*facts, "NCCL's topology XML");
  }
  if (facts) return std::move(*facts);
  throw std::runtime_error(why_unrecognised(trim(pasted)));
}

}  // namespace

machine parse_input(std::string_view bytes) {
  machine facts = parse_text(unify_line_ends(decode_text(bytes)));
  check_limits(facts);
  return facts;
}

machine read_input(const std::string& path) {
  const bool is_stdin = path == "-";
  const file_descriptor file = is_stdin ? file_descriptor() : file_descriptor(path, O_RDONLY);
  try {
    return parse_input(read_all(is_stdin ? STDIN_FILENO : file.get()));
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(
        printable((is_stdin ? "standard input" : path) + ": " + failure.what(), '?'));
  }
}

}  // namespace hmm_p2p::doctor
