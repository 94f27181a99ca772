// SPDX-License-Identifier: GPL-2.0
// NCCL shows a whole switch as one <pci>, and puts what hangs on a root port straight under the
// <cpu> of its NUMA node. So the file has distances, but no port and no host bridge.
#include "doctor/sources/nccl_xml.hpp"

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/nic_models.hpp"
#include "doctor/sources/xml_tags.hpp"
#include "support/text.hpp"

#include <cctype>

namespace hmm_p2p::doctor {
namespace {

unsigned hex_attribute(std::string_view value) {
  return static_cast<unsigned>(
      leading_number(value.starts_with("0x") ? value.substr(2) : value, 16));
}

/// NCCL packs the extended family above the base family, so that 17h is 0x8f. Files that were
/// written by hand may have the family itself.
std::optional<bool> is_zen(const xml_element& cpu) {
  if (cpu["vendor"].empty()) return std::nullopt;
  const std::uint64_t family = leading_number(cpu["familyid"]);
  return cpu["vendor"] == "AuthenticAMD" && (family >= 0x8f || (family >= 0x17 && family <= 0x1a));
}

/// Where an element is.
struct nccl_place {
  std::size_t cpu = 0;  ///< counts the <cpu> elements
  std::optional<unsigned> numa_node;
  std::optional<std::size_t> function;
};

class nccl_reader {
 public:
  /// Returns the place of the elements within `element`.
  nccl_place add(const xml_element& element, nccl_place place) {
    if (element.name == "cpu") {
      const std::string_view node = element["numaid"];
      place = {++cpus_, {}, {}};
      if (is_hex(node)) place.numa_node = leading_number(node);
      facts_.numa_hidden = !place.numa_node;
      if (const auto zen = is_zen(element)) facts_.cpu_is_zen = zen;
    } else if (element.name == "pci") {
      add_function(element, place);
      place.function = facts_.pci.size() - 1;
    } else if (place.function) {
      add_device(element, *place.function);
    }
    return place;
  }

  machine finish() && {
    facts_.origin = source::nccl;
    check_limits(facts_);
    complete_devices(facts_);
    for (pair_facts& pair : facts_.pairs) {
      pair.stated_distance = between(*facts_.gpus[pair.gpu].pci, *facts_.nics[pair.nic].pci);
    }
    return std::move(facts_);
  }

 private:
  void add_function(const xml_element& element, const nccl_place& place) {
    pci_function& function = facts_.pci.emplace_back();
    function.address = element["busid"];
    for (char& letter : function.address)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    function.class_id = hex_attribute(element["class"]) >> 8;
    function.vendor = hex_attribute(element["vendor"]);
    function.device = hex_attribute(element["device"]);
    function.parent = place.function;
    function.numa_node = place.numa_node;
    cpu_of_.push_back(place.cpu);
    // A cloud's file gives only the class.
    if (function.vendor == 0 && function.class_id == pci_class::three_d)
      add_gpu(facts_.pci.size() - 1);
  }

  void add_gpu(std::size_t function) {
    if (!facts_.gpus.empty() && facts_.gpus.back().pci == function) return;
    gpu_facts& gpu = facts_.gpus.emplace_back();
    gpu.name = facts_.pci[function].address;
    gpu.pci = function;
  }

  void add_device(const xml_element& element, std::size_t index) {
    pci_function& function = facts_.pci[index];
    if (element.name == "gpu") {
      add_gpu(index);
      function.driver =
          function.vendor == vendor::amd_graphics || !element["gcn"].empty() ? "amdgpu" : "nvidia";
    } else if (element.name == "c2c" && !facts_.gpus.empty() && facts_.gpus.back().pci == index) {
      facts_.gpus.back().coherent = true;
    } else if (element.name == "net") {
      // NCCL lists the interfaces of its socket transport too, and each port of a device.
      const bool is_rdma = is_verbs_name(element["name"]) || element["gdr"] == "1";
      if (!is_rdma || (!facts_.nics.empty() && facts_.nics.back().pci == index)) return;
      nic_facts& nic = facts_.nics.emplace_back();
      nic.name = element["name"].empty() ? function.address : element["name"];
      nic.pci = index;
    }
  }

  [[nodiscard]] std::size_t topmost(std::size_t function) const {
    while (const auto parent = facts_.pci[function].parent) function = *parent;
    return function;
  }

  /// PHB stands for NODE too, as it does in NCCL.
  [[nodiscard]] distance between(std::size_t gpu, std::size_t nic) const {
    if (cpu_of_[gpu] != cpu_of_[nic]) return distance::sys;
    if (topmost(gpu) != topmost(nic)) return distance::phb;
    return facts_.pci[gpu].parent == facts_.pci[nic].parent ? distance::pix : distance::pxb;
  }

  machine facts_;
  std::size_t cpus_ = 0;
  std::vector<std::size_t> cpu_of_;  ///< each function's
};

}  // namespace

machine parse_nccl_xml(std::string_view text) {
  nccl_reader reader;
  std::vector<nccl_place> places(1);
  for (const xml_element& element : elements_of(text)) {
    places.resize(element.depth + 1);
    places.push_back(reader.add(element, places.back()));
  }
  return std::move(reader).finish();
}

}  // namespace hmm_p2p::doctor
