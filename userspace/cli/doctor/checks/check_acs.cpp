// SPDX-License-Identifier: GPL-2.0
#include "doctor/checks/check_acs.hpp"

#include "doctor/checks/checks.hpp"
#include "doctor/devices.hpp"
#include "support/text.hpp"

#include <linux/pci_regs.h>

#include <algorithm>
#include <set>

namespace hmm_p2p::doctor {
namespace {

/// More would not fit x86's command line of 2,048 bytes.
constexpr std::size_t most_ports_in_argument = 128;
constexpr const char* turn_ats_on = "echo Y >/sys/module/mlx5_ib/parameters/odp_ats";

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
              is_live ? "run the doctor as root" : ask_for_listing};
    }
    return {"acs", status::unknown, "ACS unknown: extended config space is not shown" + ports,
            is_live ? "" : ask_for_listing};
  }

  std::vector<std::string> redirecting;
  std::vector<std::string> harmless;
  std::vector<std::string> unknown;
  unsigned controls = 0;
  bool needs_root = false;
};

bool is_port(const pci_function* function) { return function->class_id == pci_class::bridge; }

/// Direct Translated P2P lets a request pass a redirecting port if ATS has translated its address.
bool translated_requests_pass(const path& way) {
  return std::ranges::all_of(way.functions, [](const pci_function* function) {
    return !is_port(function) || !redirects(*function) || (function->acs_control & PCI_ACS_DT) != 0;
  });
}

bool has_ats_shortcut(const path& way) {
  return translated_requests_pass(way) && way.functions.back()->ats == true;
}

bool serves_a_guest(const path& way) {
  return std::ranges::any_of(way.functions, [](const pci_function* function) {
    return contains(function->driver, "vfio");
  });
}

finding check_redirect(const path& way, const acs_survey& acs, const std::string& advice) {
  const std::string redirect = acs.describe_redirect();
  if (!way.shares_a_bridge()) {
    return {"acs", status::note, redirect + "; this pair crosses the host bridge either way"};
  }
  if (has_ats_shortcut(way)) {
    return {"acs", status::note,
            redirect +
                ", but Direct Translated P2P and the NIC's ATS are on, so translated "
                "requests go straight to the GPU",
            std::string("leave ACS as it is, and have ODP regions use ATS, in the guest if the "
                        "devices are passed through: ") +
                turn_ats_on};
  }
  const std::string detour = redirect + ": traffic detours through the CPU";
  if (serves_a_guest(way)) {
    return {
        "acs", status::warning, detour,
        std::string(
            "leave ACS redirect on, since a guest's DMA relies on it. For the short way, turn on "
            "Direct Translated P2P at these ports and ATS on the NIC, and then in the guest: ") +
            turn_ats_on};
  }
  return {"acs", status::warning, detour, advice};
}

}  // namespace

std::string advise_on_redirect(const std::vector<path>& ways) {
  std::set<std::string> ports;
  std::set<std::string> kept_for_guests;
  for (const path& way : ways) {
    if (!way.shares_a_bridge() || way.functions.empty()) continue;
    auto& names = serves_a_guest(way) || has_ats_shortcut(way) ? kept_for_guests : ports;
    for (const pci_function* function : way.functions) {
      if (redirects(*function)) names.insert(function->address);
    }
  }
  if (ports.size() > most_ports_in_argument) {
    return "choose the pairs that you use with --gpu or --nic: the " + count_text(ports.size()) +
           " ports of all pairs do not fit one boot argument";
  }
  const bool shares_a_port = std::ranges::any_of(
      ports, [&](const std::string& port) { return kept_for_guests.contains(port); });
  return "boot with pci=disable_acs_redir=" + join({ports.begin(), ports.end()}, ";") +
         " (in quotes for GRUB). Linux keeps only the last such argument, so this one covers every "
         "pair in this report; add any ports that you list already. The cost is isolation: devices "
         "under these ports can then reach each other past the IOMMU, and share an IOMMU group" +
         (shares_a_port ? ". Another pair relies on the redirect at some of them" : "");
}

std::optional<bool> is_redirected(const path& way) {
  const acs_survey acs(way.functions);
  if (!acs.redirecting.empty()) return true;
  return way.complete && acs.unknown.empty() ? std::optional(false) : std::nullopt;
}

findings check_acs(const machine& facts, const path& way, const std::string& advice) {
  const bool is_virtual = facts.is_virtual == true;
  const bool shows_all = facts.origin == source::live && !is_virtual;
  const bool shows_ports =
      facts.origin != source::nccl && std::ranges::any_of(way.functions, is_port);
  if (!way.complete || !(shows_all || shows_ports)) {
    return {{"acs", status::unknown, "ACS unknown: the ports on the path are not shown",
             std::string(ask_for_listing) + (is_virtual ? " on the host" : "")}};
  }
  const acs_survey acs(way.functions);
  findings found;
  if (!acs.redirecting.empty()) found.push_back(check_redirect(way, acs, advice));
  if (!acs.unknown.empty()) found.push_back(acs.describe_unknown(facts.origin));
  if (!found.empty()) return found;

  const std::string harmless = acs.harmless.empty()
                                   ? "no port on the path has ACS"
                                   : "ACS redirect off at " + join(acs.harmless, ", ") +
                                         "; source validation alone is harmless";
  if (is_virtual)
    return {{"acs", status::note, "in the guest, " + harmless + "; the host's ports may differ"}};
  return {{"acs", status::ok, harmless}};
}

finding check_unnamed_ports(const acs_tally& tally) {
  const std::string count =
      count_text(tally.redirecting) + " of " + count_text(tally.ports) + " ports redirect";
  if (tally.redirecting == 0) return {"acs", status::note, count + ", by the ACSCtl lines alone"};
  return {"acs", status::warning, count + "; the whole listing would show which", ask_for_listing};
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
  if (!acs.unknown.empty() && facts.origin != source::hwloc && facts.origin != source::nccl) {
    found.push_back(acs.describe_unknown(facts.origin));
  }
  return found;
}

}  // namespace hmm_p2p::doctor
