// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/live.hpp"

#include <hmm_p2p/device.hpp>
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/handle.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>

#include "doctor/devices.hpp"
#include "doctor/sources/pci_config.hpp"
#include "doctor/sources/topology.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>

namespace hmm_p2p::doctor {
namespace {

constexpr const char* odp_option = "CONFIG_INFINIBAND_ON_DEMAND_PAGING";
constexpr std::array needed_options{"CONFIG_DEVICE_PRIVATE", "CONFIG_PCI_P2PDMA", odp_option,
                                    "CONFIG_MLX5_INFINIBAND"};

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// Empty if there is no such file. zlib reads a plain file as it is.
std::string read_kernel_config(const std::string& path) {
  constexpr unsigned largest_config = 4U << 20;
  const handle<gzFile_s, gzclose> file(gzopen(path.c_str(), "re"));
  if (!file) return {};
  std::string text(largest_config, '\0');
  const int length = gzread(file.get(), text.data(), largest_config);
  // A part of a config would make options seem off.
  text.resize(length > 0 && gzeof(file.get()) != 0 ? length : 0);
  return text;
}

kernel_facts examine_kernel() {
  kernel_facts kernel;
  utsname names{};
  ::uname(&names);
  kernel.release = names.release;

  std::string config = read_kernel_config("/proc/config.gz");
  if (config.empty()) config = read_kernel_config("/boot/config-" + kernel.release);
  if (!config.empty()) {
    for (const std::string option : needed_options) {
      kernel.config[option] = contains(config, "\n" + option + "=");
    }
  }

  // The series shows in the switch, which needs ODP, and in an option that needs all the others.
  const bool switch_would_show =
      exists("/sys/module/mlx5_ib") && (config.empty() || kernel.config[odp_option]);
  const bool option_would_show =
      !config.empty() && std::ranges::all_of(kernel.config, [](auto& on) { return on.second; });
  kernel.odp_p2p = odp_p2p_enabled();
  if (kernel.odp_p2p || contains(config, "CONFIG_MLX5_INFINIBAND_ODP_P2P_DEFAULT_ON")) {
    kernel.has_series = true;
  } else if (switch_would_show || option_would_show) {
    kernel.has_series = false;
  }
  return kernel;
}

std::optional<bool> cpu_shows_hypervisor() {
  const std::string cpus = read_file_or_nothing("/proc/cpuinfo");
  if (!contains(cpus, "\nflags")) return std::nullopt;
  return contains(cpus, " hypervisor");
}

std::optional<std::string> iommu_domain_of(const std::string& address) {
  const std::string group = "/sys/bus/pci/devices/" + address + "/iommu_group";
  if (!exists(group)) return "none";
  const std::string type(trim(read_file_or_nothing(group + "/type")));
  return type.empty() ? std::nullopt : std::optional(type);
}

void add_gpus(machine& facts) {
  gpu_survey survey = survey_gpus();
  facts.backend_problems = std::move(survey.problems);
  for (const gpu_info& info : survey.gpus) {
    gpu_facts& found = facts.gpus.emplace_back();
    found.name = info.name;
    found.model = info.model;
    found.pci = find_function(facts, info.pci_address);
    found.backend = info.backend;
    found.vram_size = info.vram_size;
    found.window_size = info.window_size;
    found.hmm = info.has(gpu_capability::system_memory);
    found.managed_memory = info.has(gpu_capability::managed_memory);
    found.dmabuf = info.has(gpu_capability::dmabuf_export);
    // A driver that tells its window tells its alias too. The others have no way to say.
    if (info.window_size) found.alias = info.has(gpu_capability::peer_alias);
  }
}

void add_nics(machine& facts) {
  for (const device_info& info : list_devices()) {
    nic_facts& found = facts.nics.emplace_back();
    found.name = info.name;
    found.pci = find_function(facts, info.pci_address);
    if (info.pci_address.empty()) found.mlx5 = info.name.starts_with("mlx5_");
    try {
      const device opened(info.name);
      found.odp = opened.supports_odp();
      found.implicit_odp = opened.supports_implicit_odp();
      found.odp_p2p = opened.supports_odp_p2p();
      found.memory_fault_scheme = opened.uses_memory_fault_scheme();
    } catch (const error& failure) {
      found.problem = failure.what();
    }
  }
}

}  // namespace

machine examine_this_machine() {
  machine facts = discover_topology();
  facts.kernel = examine_kernel();
  if (!facts.is_virtual) facts.is_virtual = cpu_shows_hypervisor();
  read_live_config(facts.pci);
  for (pci_function& function : facts.pci)
    function.iommu_domain = iommu_domain_of(function.address);
  add_gpus(facts);
  add_nics(facts);
  // The series as it is posted has no switch.
  if (can_ask(facts)) facts.kernel->has_series = true;
  complete_devices(facts);
  return facts;
}

}  // namespace hmm_p2p::doctor
