// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/topology.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/sources/xml_tags.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <hwloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace hmm_p2p::doctor {
namespace {

using topology = handle<hwloc_topology, hwloc_topology_destroy>;

constexpr unsigned first_zen_family = 0x17;
constexpr unsigned trial_cpu_seconds = 10;

/// This machine's, without `xml`. Null on failure.
topology load(const std::string* xml) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return nullptr;
  topology loaded(raw);
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (xml != nullptr &&
      hwloc_topology_set_xmlbuffer(raw, xml->c_str(), static_cast<int>(xml->size() + 1)) != 0) {
    return nullptr;
  }
  // These would open every GPU, and the X display, for facts that are not used here.
  for (const char* component : {"cuda", "gl", "levelzero", "nvml", "opencl", "rsmi"}) {
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  return hwloc_topology_load(raw) == 0 ? std::move(loaded) : nullptr;
}

/// hwloc trusts its input, and aborts or crashes on some damaged files. So a child goes first.
bool loads_safely(const std::string& xml) {
  const pid_t child = ::fork();
  if (child < 0) throw_errno("start a process");
  if (child == 0) {
    const rlimit no_core{0, 0};
    const rlimit cpu_time{trial_cpu_seconds, trial_cpu_seconds};
    ::setrlimit(RLIMIT_CORE, &no_core);
    ::setrlimit(RLIMIT_CPU, &cpu_time);
    ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
    const bool loaded = load(&xml) != nullptr;
    ::_exit(loaded ? 0 : 1);
  }
  int status = -1;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

std::string_view info(hwloc_obj_t object, const char* name) {
  const char* value = hwloc_obj_get_info_by_name(object, name);
  return value != nullptr ? value : "";
}

std::optional<unsigned> numa_node_of(hwloc_topology_t tree, hwloc_obj_t object) {
  const hwloc_obj* local = hwloc_get_non_io_ancestor_obj(tree, object);
  const int nodes = hwloc_bitmap_weight(local->nodeset);
  const bool attached_to_whole_machine = local->parent == nullptr && nodes > 1;
  if (nodes < 1 || attached_to_whole_machine) return std::nullopt;
  return hwloc_bitmap_first(local->nodeset);
}

pci_function describe(hwloc_topology_t tree, hwloc_obj_t object) {
  const auto& id =
      object->type == HWLOC_OBJ_BRIDGE ? object->attr->bridge.upstream.pci : object->attr->pcidev;
  pci_function function;
  function.address = pci_address(id.domain, id.bus, id.dev, id.func);
  function.description = info(object, "PCIDevice");
  function.vendor = id.vendor_id;
  function.device = id.device_id;
  function.class_id = id.class_id;
  function.numa_node = numa_node_of(tree, object);
  return function;
}

/// A GPU's runtime names its device, and so shows which driver has it.
void note_driver(pci_function& function, std::string_view device_name) {
  if (device_name.starts_with("cuda") || device_name.starts_with("nvml"))
    function.driver = "nvidia";
  if (device_name.starts_with("rsmi")) function.driver = "amdgpu";
}

/// Goes by hwloc's tree, not by address: a file may give two functions the same one.
void add_below(machine& facts, hwloc_topology_t tree, hwloc_obj_t above,
               std::optional<std::size_t> parent, const std::optional<std::string>& root_bus) {
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_child(tree, above, object));) {
    const bool is_bridge = object->type == HWLOC_OBJ_BRIDGE;
    if (is_bridge && object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST) {
      const auto& bus = object->attr->bridge.downstream.pci;
      const std::string first = pci_address(bus.domain, bus.secondary_bus, 0, 0);
      add_below(facts, tree, object, std::nullopt, first.substr(0, first.rfind(':')));
    } else if (is_bridge || object->type == HWLOC_OBJ_PCI_DEVICE) {
      pci_function& function = facts.pci.emplace_back(describe(tree, object));
      function.parent = parent;
      function.root_bus = root_bus;
      add_below(facts, tree, object, facts.pci.size() - 1, root_bus);
    } else if (object->type != HWLOC_OBJ_OS_DEVICE) {
      add_below(facts, tree, object, parent, root_bus);
    } else if (object->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS && object->name && parent) {
      nic_facts& nic = facts.nics.emplace_back();
      nic.name = object->name;
      nic.pci = parent;
    } else if (object->name != nullptr && parent) {
      note_driver(facts.pci[*parent], object->name);
    }
  }
}

/// hwloc gives the NUMA node of a coherent GPU that GPU's address.
void mark_coherent_gpus(machine& facts, hwloc_topology_t tree) {
  std::set<std::string_view> addresses;
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(tree, HWLOC_OBJ_NUMANODE, node));) {
    if (node->subtype != nullptr && std::string_view(node->subtype) == "GPUMemory")
      addresses.insert(info(node, "PCIBusID"));
  }
  for (gpu_facts& gpu : facts.gpus) {
    if (addresses.contains(facts.pci[*gpu.pci].address)) gpu.coherent = true;
  }
}

machine describe(hwloc_topology_t tree) {
  machine facts;
  hwloc_obj_t root = hwloc_get_root_obj(tree);
  add_below(facts, tree, root, std::nullopt, std::nullopt);

  for (hwloc_obj_t cpu : {root, hwloc_get_obj_by_type(tree, HWLOC_OBJ_PACKAGE, 0)}) {
    if (cpu == nullptr || info(cpu, "CPUVendor").empty()) continue;
    facts.cpu_is_zen = info(cpu, "CPUVendor") == "AuthenticAMD" &&
                       leading_number(info(cpu, "CPUFamilyNumber")) >= first_zen_family;
  }
  const std::string product =
      std::string(info(root, "DMISysVendor")).append(" ").append(info(root, "DMIProductName"));
  for (const char* maker : {"QEMU", "KVM", "VMware", "Virtual Machine", "OpenStack", "HVM domU"}) {
    if (contains(product, maker)) facts.is_virtual = true;
  }
  const bool is_cloud =
      contains(product, "Amazon EC2") || contains(product, "Google Compute Engine");
  if (is_cloud && !contains(product, "metal") && !info(root, "DMIProductName").empty())
    facts.is_virtual = true;
  return facts;
}

}  // namespace

machine discover_topology() {
  const topology tree = load(nullptr);
  if (!tree) throw_errno("discover this machine's topology");
  machine facts = describe(tree.get());
  facts.nics.clear();
  return facts;
}

machine parse_hwloc_xml(std::string_view text) {
  // What is past a limit never gets to hwloc.
  const auto is_function = [](const xml_element& element) { return !element["pci_busid"].empty(); };
  require_within(std::ranges::count_if(elements_of(text), is_function), most_functions,
                 "PCI functions");
  const std::string xml(text);
  const topology tree = loads_safely(xml) ? load(&xml) : nullptr;
  if (!tree) {
    throw std::runtime_error("hwloc " HWLOC_VERSION
                             " cannot load this XML, which was changed after lstopo wrote it or is "
                             "too new; write it again with `lstopo --export-xml-flags v2 FILE.xml` "
                             "(hwloc 3) or `lstopo FILE.xml`");
  }
  machine facts = describe(tree.get());
  facts.origin = source::hwloc;
  complete_devices(facts);
  mark_coherent_gpus(facts, tree.get());
  return facts;
}

}  // namespace hmm_p2p::doctor
