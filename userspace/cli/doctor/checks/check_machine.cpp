// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/checks.hpp"

#include <hmm_p2p/odp_p2p_switch.hpp>

#include "doctor/checks/check_acs.hpp"
#include "doctor/devices.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace hmm_p2p::doctor {
namespace {

finding check_config(const kernel_facts& kernel) {
  if (kernel.config.empty()) {
    return {"config", status::unknown, "the kernel's config is in neither /proc nor /boot",
            "compare the kernel's config with Kconfig.fragment"};
  }
  std::vector<std::string> missing;
  for (const auto& [option, enabled] : kernel.config) {
    if (!enabled) missing.push_back(option);
  }
  if (missing.empty()) return {"config", status::ok, "the kernel has the options that it needs"};
  return {"config", status::blocker, "the kernel is built without " + join(missing, ", "),
          "rebuild the kernel with Kconfig.fragment merged into its config"};
}

finding check_series(const kernel_facts& kernel, bool regions_can_ask) {
  const std::string name = "Linux " + kernel.release;
  if (kernel.has_series == false) {
    return {"kernel", status::blocker, name + " lacks the series",
            "boot a kernel with the series (scripts/lab apply TREE)"};
  }
  if (regions_can_ask && kernel.odp_p2p != true) {
    const std::string ask = "ask for one job: hmm-p2p run --memory as-is -- PROGRAM";
    if (!kernel.odp_p2p) {
      return {"kernel", status::blocker, name + " has the series, for regions that ask", ask};
    }
    return {"kernel", status::blocker,
            name + " has the series, but odp_p2p is off, so regions that do not ask migrate",
            ask + "; or for every job: echo Y >" + odp_p2p_path};
  }
  if (!kernel.odp_p2p) {
    return {"kernel", status::unknown,
            name + " shows no odp_p2p switch, since mlx5_ib with ODP is not loaded",
            check_config(kernel).level == status::blocker ? "" : "modprobe mlx5_ib"};
  }
  if (*kernel.odp_p2p) return {"kernel", status::ok, name + " has the series, and odp_p2p is on"};
  return {"kernel", status::blocker, name + " has the series, but odp_p2p is off",
          std::string("echo Y >") + odp_p2p_path + ", then run the doctor again"};
}

/// A guest sees every device on one host bridge, and no NUMA node.
bool looks_virtual(const machine& facts) {
  const auto through_host_bridge = [&](const pair_facts& pair) {
    return path_of(facts, pair).length == distance::phb;
  };
  return facts.numa_hidden && !facts.pairs.empty() &&
         std::ranges::all_of(facts.pairs, through_host_bridge);
}

std::optional<finding> check_virtual(const machine& facts) {
  const std::string hidden = "the topology is virtual, and hides the host's switches and ACS";
  const std::string advice = "check the path on the host: run hmm-p2p doctor there";
  if (facts.is_virtual == true) {
    return finding{"vm", status::warning, "this is a virtual machine: " + hidden, advice};
  }
  if (facts.is_virtual == false) return finding{"vm", status::ok, "no hypervisor shows itself"};
  if (!looks_virtual(facts)) return std::nullopt;
  return finding{"vm", status::warning,
                 "PHB throughout and no NUMA node is how a virtual machine looks; if so, " + hidden,
                 advice};
}

}  // namespace

findings check_machine(const machine& facts) {
  findings found;
  const auto is_coherent = [](const gpu_facts& gpu) { return gpu.coherent == true; };
  if (!facts.gpus.empty() && std::ranges::all_of(facts.gpus, is_coherent)) {
    found.push_back({"kernel", status::ok, "every GPU is coherent, so a stock kernel will do"});
  } else if (facts.kernel) {
    found = {check_series(*facts.kernel, can_ask(facts)), check_config(*facts.kernel)};
  } else {
    found.push_back({"kernel", status::unknown,
                     "the file does not show whether the kernel has the series and its options",
                     "run hmm-p2p doctor on the machine, as root"});
  }
  if (const auto virtual_machine = check_virtual(facts)) found.push_back(*virtual_machine);
  if (facts.unnamed_ports) found.push_back(check_unnamed_ports(*facts.unnamed_ports));
  if (facts.ignored) found.push_back({"file", status::note, "ignored " + *facts.ignored});
  return found;
}

}  // namespace hmm_p2p::doctor
