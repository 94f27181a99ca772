// SPDX-License-Identifier: GPL-2.0
#include "samples.hpp"

#include "doctor/devices.hpp"
#include "doctor/path.hpp"
#include "doctor/report.hpp"
#include "doctor/sources/input.hpp"
#include "doctor/sources/snapshot.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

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

std::string listed_device(const std::string& address, const std::string& heading,
                          const std::string& details) {
  return address + " " + heading + "\n\tCapabilities: [100 v1] Advanced Error Reporting\n" +
         details + "\n";
}

std::string listed_port(const std::string& address, const std::string& name,
                        const std::string& kind, const std::string& below,
                        const std::string& details) {
  return listed_device(address, "PCI bridge: " + name,
                       "\tBus: secondary=" + below + "\n\tCapabilities: [40] Express (v2) " + kind +
                           " Port\n" + details);
}

std::string listed_switch(char high, unsigned nics) {
  const std::string acs = std::string("\t\tACSCtl:\t") + redirect_on + "\n";
  std::string text =
      listed_port("@0:02.0", "Intel Corporation Sky Lake-E PCI Express Root Port C", "Root", "@1") +
      listed_port("@1:00.0", "PLX PEX 8747", "Upstream", "@2") +
      listed_port("@2:08.0", "PLX PEX 8747", "Downstream", "@3", acs) +
      listed_port("@2:10.0", "PLX PEX 8747", "Downstream", "@4", acs) +
      listed_device("@3:00.0", some_gpu);
  for (unsigned nic = 0; nic < nics; ++nic)
    text += listed_device("@4:00." + std::to_string(nic), some_nic);
  return replaced(text, "@", std::string(1, high));
}

std::string refusal_of(const std::string& text) {
  try {
    return "accepted: " + summary(parse_input(text));
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

std::string snapshot_of(const machine& facts) { return to_snapshot(facts, diagnose(facts)); }

std::string report_on(const machine& facts) {
  const std::string text = to_text(diagnose(facts));
  std::string line;
  for (const std::string_view word : split(text, " \n")) line.append(word).push_back(' ');
  return line;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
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
