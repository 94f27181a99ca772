// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/checks.hpp"

#include "doctor/devices.hpp"
#include "support/text.hpp"

#include <linux/pci_regs.h>

#include <algorithm>

namespace hmm_p2p::doctor {
namespace {

constexpr const char* full_listing = "give the output of sudo lspci -vvv";

/// The addresses of some functions, by the state of their ACS.
struct acs_survey {
  explicit acs_survey(const std::vector<const pci_function*>& functions) {
    for (const pci_function* function : functions) {
      if (redirects(*function)) {
        redirecting.push_back(function->address);
        controls |= function->acs_control;
      } else if (function->acs == acs_state::present) {
        harmless.push_back(function->address);
      } else if (function->acs != acs_state::absent && function->class_id == pci_class::bridge) {
        unknown.push_back(function->address);
        needs_root = needs_root || function->acs == acs_state::unreadable;
      }
    }
  }

  [[nodiscard]] std::string describe_redirect() const {
    std::vector<std::string> names;
    if ((controls & PCI_ACS_RR) != 0) names.emplace_back("request redirect");
    if ((controls & PCI_ACS_CR) != 0) names.emplace_back("completion redirect");
    if ((controls & PCI_ACS_EC) != 0) names.emplace_back("egress control");
    return "ACS " + join(names, " and ") + " on at " + join(redirecting, ", ");
  }

  [[nodiscard]] finding describe_unknown(source origin) const {
    const bool is_live = origin == source::live;
    const std::string ports = " (" + join(unknown, ", ") + ")";
    if (needs_root) {
      return {"acs", status::unknown, "ACS unknown: needs root" + ports,
              is_live ? "run the doctor as root" : full_listing};
    }
    return {"acs", status::unknown, "ACS unknown: extended config space is not shown" + ports,
            is_live ? "" : full_listing};
  }

  std::vector<std::string> redirecting;
  std::vector<std::string> harmless;
  std::vector<std::string> unknown;
  unsigned controls = 0;
  bool needs_root = false;
};

findings check_acs(const machine& facts, const path& way, const acs_survey& acs) {
  if (way.functions.empty() || way.length == distance::unknown) {
    return {
        {"acs", status::unknown, "ACS unknown: the ports on the path are not shown", full_listing}};
  }
  findings found;
  if (!acs.redirecting.empty() && way.shares_a_bridge()) {
    found.push_back(
        {"acs", status::warning, acs.describe_redirect() + ": traffic detours through the CPU",
         "boot with pci=disable_acs_redir=" + join(acs.redirecting, ";") +
             " (in quotes for GRUB). The cost is isolation: devices under these ports can then "
             "reach each other past the IOMMU, and share an IOMMU group"});
  } else if (!acs.redirecting.empty()) {
    found.push_back({"acs", status::note,
                     acs.describe_redirect() + "; this pair crosses the host bridge either way"});
  }
  if (!acs.unknown.empty()) found.push_back(acs.describe_unknown(facts.origin));
  if (found.empty()) {
    found.push_back({"acs", status::ok,
                     acs.harmless.empty() ? "no port on the path has ACS"
                                          : "ACS redirect off at " + join(acs.harmless, ", ") +
                                                "; source validation alone is harmless"});
  }
  return found;
}

finding check_route(const machine& facts, const pair_facts& pair, const path& way,
                    const acs_survey& acs) {
  if (way.length == distance::unknown) {
    return {"route", status::unknown, "the way between the two is not shown",
            "give hwloc XML (lstopo FILE.xml), or all of sudo lspci -vvv"};
  }
  if (way.shares_a_bridge() && acs.redirecting.empty()) {
    return way.functions.empty() || !acs.unknown.empty()
               ? finding{"route", status::unknown, "below one bridge, unless ACS redirects it"}
               : finding{"route", status::ok, "below one bridge, by bus address"};
  }
  const std::optional<bool> trusted = kernel_trusts_host_bridge(facts, pair);
  if (!trusted) {
    return {"route", status::unknown,
            "through the host bridge; whether the kernel allows that depends on the CPU",
            "run hmm-p2p doctor on the machine, as root"};
  }
  if (*trusted) return {"route", status::ok, "through the host bridge, which the kernel allows"};
  return {"route", status::blocker,
          "through the host bridge, which the kernel does not trust with peer traffic",
          way.shares_a_bridge() ? "" : "put the GPU and the NIC under one PCIe switch"};
}

}  // namespace

findings check_path(const machine& facts, const pair_facts& pair, const path& way) {
  const acs_survey acs(way.functions);
  findings found = check_acs(facts, way, acs);
  found.insert(found.begin(), check_route(facts, pair, way, acs));
  return found;
}

findings check_ports(const machine& facts) {
  std::vector<const pci_function*> functions;
  functions.reserve(facts.pci.size());
  for (const pci_function& function : facts.pci) functions.push_back(&function);
  const acs_survey acs(functions);

  findings found;
  if (!acs.redirecting.empty()) found.push_back({"acs", status::note, acs.describe_redirect()});
  if (!acs.harmless.empty()) {
    found.push_back({"acs", status::ok, "ACS redirect off at " + join(acs.harmless, ", ")});
  }
  if (!acs.unknown.empty() && facts.origin != source::hwloc) {
    found.push_back(acs.describe_unknown(facts.origin));
  }
  return found;
}

}  // namespace hmm_p2p::doctor
