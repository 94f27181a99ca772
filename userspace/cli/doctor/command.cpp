// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

#include <hmm_p2p/error.hpp>

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/report.hpp"
#include "doctor/sources/input.hpp"
#include "doctor/sources/live.hpp"
#include "doctor/sources/probe.hpp"
#include "doctor/sources/snapshot.hpp"
#include "support/size.hpp"
#include "support/text.hpp"

#include <CLI/CLI.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>

namespace hmm_p2p::doctor {
namespace {

constexpr int broken_status = 3;

struct options {
  std::optional<std::string> from;
  std::optional<std::string> save;
  std::string gpu;
  std::string nic;
  bool all = false;
  bool json = false;
  bool no_probe = false;
};

template <typename Device>
void keep_only(machine& facts, const std::vector<Device>& devices, std::size_t pair_facts::* end,
               const std::string& wanted, const std::string& kind) {
  if (wanted.empty()) return;
  const auto is_wanted = [&](const Device& device) {
    const pci_function* function = function_of(facts, device);
    return device.name == wanted ||
           (function != nullptr &&
            (function->address == wanted || function->address == "0000:" + wanted));
  };
  if (std::ranges::none_of(devices, is_wanted)) {
    std::vector<std::string> names;
    names.reserve(devices.size());
    for (const Device& device : devices) names.push_back(device.name);
    throw std::runtime_error(printable("no " + kind + " is named '" + wanted + "'; found " +
                                           (names.empty() ? "none" : join(names, ", ")),
                                       '?'));
  }
  std::erase_if(facts.pairs,
                [&](const pair_facts& pair) { return !is_wanted(devices[pair.*end]); });
}

void probe_all(machine& facts) {
  for (pair_facts& pair : facts.pairs) {
    const gpu_facts& gpu = facts.gpus[pair.gpu];
    const nic_facts& nic = facts.nics[pair.nic];
    if (::isatty(STDERR_FILENO) != 0)
      std::cerr << "probing " << gpu.name << " and " << nic.name << '\n';
    pair.probes = probe_pair(facts, pair);
  }
}

/// A failure leaves an earlier file of that name as it was.
void save(const std::string& path, const std::string& snapshot) {
  const std::string partial = path + "." + std::to_string(::getpid()) + ".partial";
  std::ofstream file(partial);
  file << snapshot;
  file.close();
  if (!file || std::rename(partial.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    std::remove(partial.c_str());
    throw_errno("write " + path, cause);
  }
}

void execute(const options& given) {
  machine facts = given.from ? read_input(*given.from) : examine_this_machine();
  keep_only(facts, facts.gpus, &pair_facts::gpu, given.gpu, "GPU");
  keep_only(facts, facts.nics, &pair_facts::nic, given.nic, "NIC");
  if (!given.from && !given.no_probe) probe_all(facts);

  const diagnosis report = diagnose(facts);
  const bool every_pair = given.all || !given.gpu.empty() || !given.nic.empty();
  std::cout << (given.json ? to_snapshot(facts, report) : to_text(report, every_pair))
            << std::flush;
  if (given.save) save(*given.save, to_snapshot(facts, report));
  if (std::ranges::count(report.pairs, verdict::broken, &pair_report::result) != 0) {
    throw CLI::RuntimeError(broken_status);
  }
}

/// Saving renames a new file into place, which must not happen to a device or a link to one.
std::string check_save_path(const std::string& path) {
  struct stat existing{};
  const bool is_special = ::stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode);
  return path.empty() || path == "-" || is_special || path.starts_with("/dev/std")
             ? "needs a regular file; --json prints the snapshot"
             : "";
}

void define(CLI::App& app) {
  const auto given = std::make_shared<options>();
  app.add_option_function<std::string>(
         "--from", [given](const std::string& path) { given->from = path; },
         "Judge a snapshot, hwloc or NCCL XML, lspci output or `nvidia-smi topo -m`, of up to " +
             rounded_size_text(largest_input) + "; - is standard input")
      ->type_name("FILE")
      ->check([](const std::string& path) { return path.empty() ? "needs a file" : ""; });
  app.add_option_function<std::string>(
         "--save", [given](const std::string& path) { given->save = path; },
         "Also write a snapshot, which --from reads")
      ->type_name("FILE")
      ->check(check_save_path);
  app.add_option("--gpu", given->gpu, "Only the pairs of this GPU, by name or PCI address");
  app.add_option("--nic", given->nic, "Only the pairs of this NIC, by name or PCI address");
  app.add_flag(
      "--all", given->all,
      "Show every pair in full, even if there are more than " + std::to_string(most_pairs_in_full));
  app.add_flag("--no-probe", given->no_probe, "Move no data");
  app.add_flag("--json", given->json, "Print the snapshot in place of the report");
  app.callback([given] { execute(*given); });
}

const cli::command registered{"doctor", "Say whether each NIC reaches each GPU's memory, and why",
                              define};

}  // namespace
}  // namespace hmm_p2p::doctor
