// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

#include "bench/actions.hpp"
#include "bench/ends/staged.hpp"
#include "bench/ends/wire.hpp"
#include "bench/faults/fault_cost.hpp"
#include "bench/pool/command.hpp"
#include "bench/report/results_file.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

namespace hmm_p2p::bench {
namespace {

constexpr std::uint64_t largest_region = 64 * kib * mib;

struct arguments {
  benchmark_options benchmark{.port = 18514};
  matrix axes;
  std::optional<std::string> preset;
  std::optional<unsigned> rounds;
  unsigned seconds = 1;
  std::string listen;
  std::string results_path;
  std::vector<page_source> sources;
  region_use use;
  std::string staged_job;
  std::string staged_devices;
};

/// A comma-separated list, each item of which `parse` reads or throws on.
template <typename T, typename Parse>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<T>& into, Parse parse,
                      const std::string& help) {
  const auto read = [&into, parse, name](const std::vector<std::string>& items) {
    try {
      for (const std::string& item : items) into.push_back(parse(item));
    } catch (const std::invalid_argument& problem) {
      throw CLI::ValidationError(name, problem.what());
    }
  };
  return app.add_option_function<std::vector<std::string>>(name, read, help)
      ->delimiter(',')
      ->type_name("LIST");
}

page_source parse_source(const std::string& text) {
  for (const auto source : {page_source::absent, page_source::ram, page_source::gpu}) {
    if (text == to_string(source)) return source;
  }
  throw std::invalid_argument("'" + text + "' is not absent, ram or gpu");
}

std::string not_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

void add_devices(CLI::App& app, device_choice& devices) {
  app.add_option("--nic", devices.nic, "RDMA device (default: the first)");
  app.add_option("--nic-port", devices.port, "Its port")->check(CLI::Range(1, 255));
  app.add_option("--gid-index", devices.gid_index, "For RoCE (default: the best)")
      ->check(CLI::Range(0, 255));
  app.add_option("--gpu", devices.gpu, "Name or PCI address (default: the first GPU)");
}

std::vector<CLI::Option*> add_output(CLI::App& app, output_choice& output) {
  return {app.add_flag("--json", output.json, "Print JSON, not a table"),
          app.add_option("--plots", output.plots, "Write SVG plots into DIR")->type_name("DIR")};
}

void define_report(CLI::App& app, arguments& given) {
  app.add_option("FILE", given.results_path, "From --output or --json")->required();
  add_output(app, given.benchmark.output);
  app.callback([&given] { show_saved_results(given.results_path, given.benchmark.output); });
}

void print_fault_costs(arguments& given) {
  using enum page_source;
  if (given.sources.empty()) given.sources = {absent, ram, gpu};
  if (given.axes.sizes.empty()) given.axes.sizes = {4 * kib, 64 * kib, 2 * mib, 64 * mib};
  std::vector<fault_case> cases;
  for (const std::uint64_t bytes : given.axes.sizes) {
    for (const bool huge : {false, true}) {
      if (huge && (bytes < huge_page_size || given.use.scattered)) continue;
      for (const page_source source : given.sources) {
        cases.push_back({source, huge, bytes, given.use});
      }
    }
  }
  const auto costs = measure_fault_costs(given.benchmark.devices, cases, given.rounds.value_or(5));
  std::cout << (given.benchmark.output.json ? fault_costs_to_json(costs)
                                            : fault_costs_to_table(costs));
}

void define_faults(CLI::App& app, arguments& given) {
  add_list(app, "--memory", given.sources, parse_source, "absent, ram, gpu (default: all)");
  add_list(
      app, "--sizes", given.axes.sizes,
      [](const std::string& text) { return parse_size(text, largest_region); },
      "Region sizes (default: 4K,64K,2M,64M)");
  app.add_option_function<std::string>(
         "--write-size",
         [&given](const std::string& text) {
           try {
             given.use.write_bytes = parse_size(text, largest_write);
           } catch (const std::invalid_argument& problem) {
             throw CLI::ValidationError("--write-size", problem.what());
           }
         },
         "The length of each write (default: 4M)")
      ->type_name("SIZE");
  app.add_flag("--implicit", given.use.implicit, "Register the whole address space");
  app.add_flag("--scatter", given.use.scattered, "Use 4 KiB folios that are not contiguous");
  app.add_flag("--repeat", given.use.repeated, "Also discard the pages, and fault on new ones");
  app.add_option("--rounds", given.rounds, "Default: 5")->check(CLI::Range(1U, most_rounds));
  app.add_flag("--json", given.benchmark.output.json, "Print JSON, not a table");
  add_devices(app, given.benchmark.devices);
  app.callback([&given] { print_fault_costs(given); });
}

void define_staged_end(CLI::App& app, arguments& given) {
  app.group("");
  app.add_option("JOB", given.staged_job)->required();
  app.add_option("DEVICES", given.staged_devices)->required();
  app.callback([&given] {
    std::cout << encode(
        run_staged_end(decode<job>(given.staged_job), decode<device_choice>(given.staged_devices)));
  });
}

void benchmark(arguments& given) {
  benchmark_options& options = given.benchmark;
  if (!given.listen.empty()) {
    serve_one_client(options.devices, given.listen, options.port);
    return;
  }
  options.planned = make_plan(given.preset, given.axes);
  options.planned.rounds = given.rounds.value_or(options.planned.rounds);
  options.planned.seconds = given.seconds;
  options.modes_are_required = !given.axes.modes.empty();
  if (!run_benchmark(options)) throw CLI::RuntimeError(EXIT_FAILURE);
}

void define(CLI::App& app) {
  static arguments given;
  const auto message_size = [](const std::string& text) {
    return parse_size(text, largest_message);
  };
  std::vector<CLI::Option*> for_the_client{
      app.add_option("--preset", given.preset, "What to measure (default: standard)")
          ->check(CLI::IsMember(preset_names())),
      add_list(app, "--tools", given.axes.operations, parse_operation,
               "ib_write_bw, ib_read_bw, ib_send_bw, ib_read_lat"),
      add_list(app, "--sizes", given.axes.sizes, message_size, "Message sizes: 64,4K,8M"),
      app.add_option("--depths", given.axes.depths, "Messages under way at a time, as -t")
          ->delimiter(',')
          ->type_name("LIST")
          ->check(CLI::Range(1U, largest_depth)),
      add_list(app, "--gpu-touch", given.axes.touches, run::touch_rate::parse,
               "once, infinite, or GPU passes a second"),
      add_list(app, "--modes", given.axes.modes, parse_mode,
               "odp-p2p, odp-migrate, dmabuf, host, staged"),
      app.add_option("--rounds", given.rounds, "Runs of each workload (default: the preset's)")
          ->check(CLI::Range(1U, most_rounds)),
      app.add_option("--seconds", given.seconds, "Length of a run")
          ->check(CLI::Range(1U, longest_run_seconds))
          ->capture_default_str(),
      app.add_option("--output", given.benchmark.output.file, "Save the JSON after every run")
          ->type_name("FILE"),
      app.add_option("--connect", given.benchmark.server, "Measure against a host that listens")
          ->type_name("HOST")
          ->check(not_empty),
  };
  for (CLI::Option* option : add_output(app, given.benchmark.output)) {
    for_the_client.push_back(option);
  }
  CLI::Option* listen =
      app.add_option("--listen", given.listen, "Be the other end for one client, on this address")
          ->type_name("ADDRESS")
          ->check(not_empty);
  for (CLI::Option* option : for_the_client) listen->excludes(option);
  app.add_option("--port", given.benchmark.port, "TCP port; the next one is used too")
      ->check(CLI::Range(1, 65534))
      ->capture_default_str();
  add_devices(app, given.benchmark.devices);
  app.add_option("--perftest-arg", given.benchmark.devices.perftest_arguments,
                 "Add ARG to perftest's command line on this host; may be repeated")
      ->type_name("ARG")
      ->allow_extra_args(false);

  define_report(*app.add_subcommand("report", "Print or plot saved results"), given);
  define_faults(*app.add_subcommand("faults", "Measure what NIC faults cost the kernel"), given);
  add_devices(pool::add_command(app, given.benchmark.devices), given.benchmark.devices);
  define_staged_end(*app.add_subcommand("staged-end"), given);
  app.require_subcommand(0, 1);
  app.callback([&app] {
    if (app.get_subcommands().empty()) benchmark(given);
  });
}

const cli::command registered{"bench", "Compare the ways to move GPU memory over RDMA", define};

}  // namespace
}  // namespace hmm_p2p::bench
