// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"
#include "measure.hpp"
#include "support/size.hpp"
#include "support/statistics.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <unistd.h>

#include <iostream>

namespace hmm_p2p::gpu_costs {
namespace {

constexpr int json_version = 1;

struct options {
  std::string gpu;
  std::size_t mebibytes = 256;
  unsigned rounds = 9;
  bool json = false;

  [[nodiscard]] std::size_t size() const { return mebibytes << 20; }
};

void print_json(const gpu_info& device, const options& given, const measurements& found) {
  using json = nlohmann::ordered_json;
  const auto or_null = [](std::optional<std::size_t> value) {
    return value ? json(*value) : json();
  };
  json results = json::array();
  for (const result& row : found.results) {
    const spread rate = spread_of(row.gigabytes_per_second);
    results.push_back({{"operation", row.operation},
                       {"memory", row.memory},
                       {"chunk_bytes", or_null(row.chunk_size)},
                       {"median", rate.median},
                       {"min", rate.lowest},
                       {"max", rate.highest},
                       {"unit", "GB/s"},
                       {"pages_in_ram_before", or_null(row.pages_in_ram_before)},
                       {"pages_in_ram_after", or_null(row.pages_in_ram_after)}});
  }
  const json document{{"version", json_version}, {"gpu", device.name},     {"model", device.model},
                      {"bytes", given.size()},   {"rounds", given.rounds}, {"results", results},
                      {"not_run", found.not_run}};
  std::cout << document.dump(2) << '\n';
}

void print_table(const gpu_info& device, const options& given, const measurements& found) {
  table rows{{"operation", "memory", "chunk", "median", "min", "max", "pages in RAM"}};
  for (const result& row : found.results) {
    const spread rate = spread_of(row.gigabytes_per_second);
    rows.push_back({row.operation, row.memory,
                    row.chunk_size ? std::to_string(*row.chunk_size / kib) + " KiB" : "",
                    decimal_text(rate.median, 1), decimal_text(rate.lowest, 1),
                    decimal_text(rate.highest, 1)});
    if (row.pages_in_ram_before && row.pages_in_ram_after) {
      rows.back().push_back(std::to_string(*row.pages_in_ram_before) + " -> " +
                            std::to_string(*row.pages_in_ram_after));
    }
  }
  constexpr column figure{flush::right, 6};
  std::cout << device.name << " (" << device.model << "): " << given.mebibytes << " MiB, "
            << given.rounds << " rounds, GB/s\n\n"
            << align(rows, {{flush::left, 15},
                            {flush::left, 7},
                            {flush::right, 10},
                            figure,
                            figure,
                            figure,
                            {flush::left}});
  for (const std::string& reason : found.not_run) std::cout << "not run: " << reason << '\n';
}

void execute(const options& given) {
  const auto device = open_gpu(given.gpu);
  const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  const measurements found = measure(*device, given.size(), given.rounds, [&](unsigned round) {
    std::cerr << "round " << round << " of " << given.rounds << (on_terminal ? '\r' : '\n');
  });
  (given.json ? print_json : print_table)(device->info(), given, found);
}

void define(CLI::App& app) {
  const auto given = std::make_shared<options>();
  app.add_option("--gpu", given->gpu, "Name or PCI address (default: the first GPU)");
  app.add_option("--mib", given->mebibytes, "MiB to move each time")
      ->check(CLI::Range(1, 1 << 16))
      ->capture_default_str();
  app.add_option("--rounds", given->rounds, "Timed rounds, after one to warm up")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_flag("--json", given->json, "Print JSON");
  app.callback([given] { execute(*given); });
}

const cli::command registered{"gpu-costs", "Measure migration and staging on a real GPU", define};

}  // namespace
}  // namespace hmm_p2p::gpu_costs
