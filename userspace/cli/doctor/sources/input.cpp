// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/input.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/file_descriptor.hpp>

#include "doctor/sources/lspci.hpp"
#include "doctor/sources/paste.hpp"
#include "doctor/sources/snapshot.hpp"
#include "doctor/sources/topo_matrix.hpp"
#include "doctor/sources/topology.hpp"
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
  if (contains(text, "-[0000:")) return "it is the tree of `lspci -t`; give `sudo lspci -vvv`";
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
  return "it is not a doctor snapshot, hwloc XML, lspci output or `nvidia-smi topo -m`";
}

}  // namespace

machine parse_input(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  if (trim(text).starts_with('{')) return parse_snapshot(text);
  if (const auto pasted = snapshot_within(text); !pasted.empty()) return parse_snapshot(pasted);
  if (contains(text, "<topology")) return parse_hwloc_xml(text);

  const std::string pasted = clean_paste(text);
  // People add a line or two of lspci to a matrix, and the matrix says more than those do.
  if (auto matrix = parse_topo_matrix(pasted)) return *matrix;
  if (auto listing = parse_lspci(pasted)) return *listing;
  throw std::runtime_error(why_unrecognised(trim(pasted)));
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
