// SPDX-License-Identifier: GPL-2.0
#include "samples.hpp"

#include "doctor/devices.hpp"
#include "doctor/path.hpp"
#include "doctor/sources/input.hpp"
#include "support/files.hpp"

#include <sstream>

namespace hmm_p2p::doctor {

std::string sample(const std::string& name) { return read_file(SAMPLE_DIRECTORY "/" + name); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::size_t at = text.find(from);
  if (at == std::string::npos) throw std::logic_error("no " + std::string(from) + " to replace");
  for (; at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

machine healthy_machine() {
  machine facts = parse_input(sample("switch-lspci.txt"));
  facts.origin = source::live;
  facts.kernel = {"7.3.0", true, true, {{"CONFIG_PCI_P2PDMA", true}}};
  facts.cpu_is_zen = false;
  facts.is_virtual = false;
  for (pci_function& function : facts.pci) {
    function.acs_control = 0;
    function.iommu_domain = "DMA-FQ";
  }
  constexpr std::uint64_t vram = std::uint64_t{16} << 30;
  function_at(facts, "0000:1a:00.0").bar_size = vram;
  facts.gpus.front() = {"gpu0", "a GPU", facts.gpus.front().pci, "testgpu", vram, vram, true, true,
                        true,   true};
  facts.nics.front() = {"mlx5_0", facts.nics.front().pci, "", true, true, true};
  return facts;
}

pci_function& function_at(machine& facts, const std::string& address) {
  return facts.pci.at(find_function(facts, address).value());
}

machine probed(machine facts, outcome write, outcome read, probe_memory memory) {
  facts.pairs.front().probes.push_back({memory, "", {write, "seen"}, {read, "seen"}});
  return facts;
}

std::string summary(const machine& facts) {
  const diagnosis report = diagnose(facts);
  std::ostringstream text;
  for (const pair_report& pair : report.pairs) {
    text << report.gpus[pair.gpu].name << ' ' << report.nics[pair.nic].name << ' '
         << to_string(pair.length) << ' ' << to_string(pair.result) << '\n';
  }
  return text.str();
}

pair_report first_pair(const machine& facts) { return diagnose(facts).pairs.at(0); }

std::string evidence_on(const machine& facts, std::string_view topic) {
  const diagnosis report = diagnose(facts);
  findings all = report.pairs.empty() ? report.evidence : report.all_evidence(report.pairs.front());
  if (report.pairs.empty() && !report.gpus.empty()) all = report.gpus.front().evidence;
  std::ostringstream text;
  for (const finding& item : all) {
    if (item.topic != topic) continue;
    text << to_string(item.level) << ": " << item.text << " -> " << item.advice << '\n';
  }
  return text.str();
}

}  // namespace hmm_p2p::doctor
