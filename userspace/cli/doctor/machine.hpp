// SPDX-License-Identifier: GPL-2.0
// The facts about a machine, from whatever source. A snapshot is this structure as JSON.
// An empty optional is a fact that the source cannot tell; it never stands for "no" or "off".
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hmm_p2p::doctor {

enum class source { live, hwloc, lspci, topo_matrix, nccl, rocm_smi, amd_smi, xpu_smi };

/// As nvidia-smi names them.
enum class distance { unknown, pix, pxb, phb, node, sys };

enum class acs_state {
  unknown,     ///< the source leaves it out
  unreadable,  ///< config space was read without root
  absent,
  present,
};

struct pcie_link {
  double speed = 0;  ///< in GT/s
  double max_speed = 0;
  unsigned width = 0;
  unsigned max_width = 0;
};

struct pci_function {
  std::string address;  ///< "0000:03:00.0"; not always unique in a file
  std::string description;
  std::string driver;
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  std::uint16_t class_id = 0;

  std::optional<std::size_t> parent;    ///< the bridge above, which comes earlier in machine::pci
  std::optional<std::string> root_bus;  ///< "0000:80", if every bridge up to it is known
  std::optional<unsigned> numa_node;

  acs_state acs = acs_state::unknown;
  std::uint16_t acs_control = 0;
  std::optional<std::uint64_t> bar_size;   ///< of the largest memory BAR
  std::optional<std::uint64_t> bar_limit;  ///< what Resizable BAR allows; 0 without that capability
  std::optional<pcie_link> link;
  std::optional<bool> relaxed_ordering;
  std::optional<std::string> iommu_domain;  ///< as sysfs names it, or "none"
  std::optional<bool> ats;                  ///< Address Translation Services are enabled
};

struct gpu_facts {
  std::string name;
  std::string model;
  std::optional<std::size_t> pci;
  std::string backend;  ///< of this library, if one drives it
  std::optional<std::uint64_t> vram_size;
  std::optional<std::uint64_t> window_size;
  std::optional<bool> hmm;
  std::optional<bool> managed_memory;
  std::optional<bool> dmabuf;
  std::optional<bool> alias;
  std::optional<bool> coherent{};  ///< its memory is the machine's own, as in Grace Hopper
};

struct nic_facts {
  std::string name;
  std::optional<std::size_t> pci;
  std::string problem;  ///< why it could not be opened
  std::optional<bool> mlx5;
  std::optional<bool> odp;
  std::optional<bool> implicit_odp;
  std::optional<bool> odp_p2p{};  ///< a region can ask for the direct path
  std::optional<bool> memory_fault_scheme{};
};

enum class outcome { failed, wrong_bytes, migrated, in_place, not_run };

struct transfer {
  outcome result = outcome::failed;
  std::string detail;

  [[nodiscard]] bool is_fault() const {
    return result == outcome::failed || result == outcome::wrong_bytes;
  }
};

enum class probe_memory { odp, dmabuf };

/// Directions are the NIC's: it writes to the GPU, and reads from it.
struct probe {
  probe_memory memory = probe_memory::odp;
  std::string not_run;  ///< the reason; the transfers mean nothing then
  transfer write;
  transfer read;
  std::optional<bool> asked{};  ///< true if the region had the access flag
  /// Writes against migrations; only where both directions were in place.
  std::optional<transfer> race{};
};

struct pair_facts {
  std::size_t gpu = 0;
  std::size_t nic = 0;
  std::optional<distance> stated_distance;
  std::vector<probe> probes;
};

struct kernel_facts {
  std::string release;
  std::optional<bool> has_series;
  std::optional<bool> odp_p2p;
  std::map<std::string, bool> config;  ///< the options that matter; empty if unreadable
};

/// ACSCtl lines that were given without the functions that they belong to.
struct acs_tally {
  unsigned ports = 0;
  unsigned redirecting = 0;
};

struct machine {
  source origin = source::live;
  std::optional<kernel_facts> kernel;
  std::optional<bool> cpu_is_zen;
  std::optional<bool> is_virtual;
  bool numa_hidden = false;  ///< the source shows that no GPU has a NUMA node
  std::vector<pci_function> pci;
  std::vector<gpu_facts> gpus;
  std::vector<nic_facts> nics;
  std::vector<pair_facts> pairs;
  std::vector<std::string> backend_problems;
  std::optional<acs_tally> unnamed_ports;
  std::optional<std::string> ignored;  ///< what else the file holds
};

}  // namespace hmm_p2p::doctor
