// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/command.hpp"

#include "bench/pool/benchmark.hpp"

namespace hmm_p2p::bench::pool {
namespace {

constexpr std::uint64_t largest_block = 256 * mib;
constexpr std::uint64_t largest_vram = mib * mib;

void add_size(CLI::App& app, const std::string& name, std::uint64_t& into, std::uint64_t largest,
              const std::string& help) {
  const auto read = [&into, name, largest](const std::string& text) {
    try {
      into = parse_size(text, largest);
    } catch (const std::invalid_argument& problem) {
      throw CLI::ValidationError(name, problem.what());
    }
  };
  app.add_option_function<std::string>(name, read, help)->type_name("SIZE");
}

/// A comma-separated list that narrows `into`, which starts with every choice.
template <typename Choice>
void add_subset(CLI::App& app, const std::string& name, std::set<Choice>& into) {
  std::vector<std::string> names;
  names.reserve(into.size());
  for (const Choice each : into) names.push_back(name_of(each));
  const auto narrow = [&into](const std::vector<std::string>& given) {
    std::erase_if(into, [&](Choice each) { return std::ranges::count(given, name_of(each)) == 0; });
  };
  app.add_option_function<std::vector<std::string>>(name, narrow, "Default: all")
      ->delimiter(',')
      ->type_name("LIST")
      ->check(CLI::IsMember(names));
}

}  // namespace

CLI::App& add_command(CLI::App& bench, const device_choice& devices) {
  static options chosen;
  CLI::App& app = *bench.add_subcommand("pool", "Run a KV-cache pool on ODP and on dma-bufs");
  settings& wanted = chosen.wanted;
  add_subset(app, "--workloads", chosen.workloads);
  add_subset(app, "--modes", chosen.modes);
  add_size(app, "--vram", wanted.vram_bytes, largest_vram,
           "Leave the pool this much, and pin the rest (default: all that is free)");
  add_size(app, "--block-size", wanted.block_bytes, largest_block, "Default: 2M");
  add_size(app, "--slab-size", wanted.slab_bytes, largest_vram, "Default: 1/32 of the VRAM");
  app.add_flag_callback(
      "--no-compaction", [&wanted] { wanted.compaction = false; },
      "Release a slab only once it is empty");
  app.add_flag("--prefetch", wanted.prefetch, "Map each ODP block in the NIC as it is backed");
  app.add_option("--seed", wanted.seed, "Of the schedule")->capture_default_str();
  app.add_flag("--json", chosen.json, "Print JSON, not a table");
  app.callback([&devices] {
    try {
      if (!run_trials(devices, chosen)) throw CLI::RuntimeError(EXIT_FAILURE);
    } catch (const std::invalid_argument& misfit) {
      throw CLI::ValidationError(misfit.what());
    }
  });
  return app;
}

}  // namespace hmm_p2p::bench::pool
