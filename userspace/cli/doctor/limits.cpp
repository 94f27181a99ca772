// SPDX-License-Identifier: GPL-2.0
#include "doctor/limits.hpp"

#include "support/text.hpp"

#include <stdexcept>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t longest_address = 32;
constexpr std::size_t longest_name = 256;
constexpr std::size_t longest_explanation = 4096;
constexpr std::size_t most_probes = 8;

void check_name(const std::string& name) {
  require_within(name.size(), longest_name, "bytes in a name");
}

void check_functions(const std::vector<pci_function>& functions) {
  require_within(functions.size(), most_functions, "PCI functions");
  std::vector<std::size_t> depths;
  for (const pci_function& function : functions) {
    depths.push_back(function.parent ? depths.at(*function.parent) + 1 : 0);
    require_within(depths.back(), deepest_bridges, "PCI bridges above one function");
    for (const std::string& address : {function.address, function.root_bus.value_or("")}) {
      require_within(address.size(), longest_address, "bytes in a PCI address");
    }
    check_name(function.driver);
    check_name(function.iommu_domain.value_or(""));
  }
}

}  // namespace

void require_within(std::size_t count, std::size_t limit, std::string_view of_what) {
  if (count <= limit) return;
  throw std::runtime_error("it has more than " + count_text(limit) + " " + std::string(of_what));
}

void check_limits(const machine& facts) {
  check_functions(facts.pci);
  for (const gpu_facts& gpu : facts.gpus) check_name(gpu.name);
  for (const nic_facts& nic : facts.nics) {
    check_name(nic.name);
    require_within(nic.problem.size(), longest_explanation, "bytes of text about one NIC");
  }
  for (const pair_facts& pair : facts.pairs) {
    require_within(pair.probes.size(), most_probes, "probes of one pair");
  }
  std::string about_machine = join(facts.backend_problems, "; ") + facts.ignored.value_or("");
  if (facts.kernel) {
    about_machine += facts.kernel->release;
    for (const auto& option : facts.kernel->config) about_machine += option.first;
  }
  require_within(about_machine.size(), longest_explanation, "bytes of text about the machine");
}

}  // namespace hmm_p2p::doctor
