// SPDX-License-Identifier: GPL-2.0
#include "bench/actions.hpp"

#include "bench/ends/local_end.hpp"
#include "bench/ends/remote_end.hpp"
#include "bench/ends/runner.hpp"
#include "bench/report/plot.hpp"
#include "bench/report/results_file.hpp"
#include "bench/report/table.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

#include <hmm_p2p/error.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <iostream>
#include <sstream>

namespace hmm_p2p::bench {
namespace {

constexpr const char* loopback = "127.0.0.1";

std::uint16_t data_port(std::uint16_t control_port) {
  return static_cast<std::uint16_t>(control_port + 1);
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &parts));
  return text.data();
}

std::vector<std::string> own_command_line() {
  std::istringstream stream(read_file("/proc/self/cmdline"));
  std::vector<std::string> words;
  for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
  return words;
}

void prepare(const output_choice& output) {
  if (!output.plots.empty()) {
    if (::mkdir(output.plots.c_str(), 0777) != 0 && errno != EEXIST) {
      throw_errno("create " + output.plots);
    }
    if (::access((output.plots + "/.").c_str(), W_OK) != 0) throw_errno("write to " + output.plots);
  }
  if (!output.file.empty()) {
    const std::string directory = output.file.substr(0, output.file.rfind('/') + 1) + ".";
    if (::access(directory.c_str(), W_OK) != 0) throw_errno("write to " + output.file);
  }
}

void save(const results& all, const output_choice& output) {
  if (!output.file.empty() && !all.measured.empty())
    replace_file(output.file, results_to_json(all));
}

void show(const results& all, const output_choice& output) {
  std::cout << (output.json ? results_to_json(all) : results_to_table(all)) << std::flush;
  save(all, output);
  if (output.plots.empty()) return;
  for (const auto& [name, svg] : results_to_plots(all))
    replace_file(output.plots + "/" + name, svg);
}

void check_modes(const benchmark_options& options,
                 const std::map<memory_mode, std::string>& unavailable) {
  const auto& workloads = options.planned.workloads;
  const auto lacking = [&](const workload& work) { return unavailable.contains(work.mode); };
  const auto first = std::ranges::find_if(workloads, lacking);
  if (first == workloads.end()) return;
  if (options.modes_are_required || std::ranges::all_of(workloads, lacking)) {
    throw error(ENOTSUP, "cannot run " + to_string(first->mode) + ": " +
                             printable(unavailable.at(first->mode)));
  }
}

void measure(const benchmark_options& options, results& into) {
  const bool one_host = options.server.empty();
  local_end client(options.devices);
  std::optional<local_end> here;
  std::optional<remote_end> there;
  bench_end& server = one_host ? static_cast<bench_end&>(here.emplace(options.devices))
                               : there.emplace(channel::connect(options.server, options.port));
  runner both(server, client, one_host ? loopback : options.server,
              [&] { return one_host ? listener(loopback, 0).port() : data_port(options.port); });
  check_modes(options, both.unavailable());
  both.run(options.planned, into, [&](const std::string& line) {
    std::cerr << line << '\n';
    save(into, options.output);
  });
  if (there) there->leave();
}

}  // namespace

bool run_benchmark(const benchmark_options& options) {
  prepare(options.output);
  catch_interrupts();
  results all{.started = utc_now(), .command = own_command_line()};
  try {
    measure(options, all);
  } catch (const interrupted& by) {
    if (!all.measured.empty()) show(all, options.output);
    by.resume();
  } catch (const std::exception&) {
    if (!all.measured.empty()) show(all, options.output);
    throw;
  }
  show(all, options.output);
  return all.failures.empty();
}

void serve_one_client(const device_choice& devices, const std::string& address,
                      std::uint16_t port) {
  catch_interrupts();
  try {
    local_end end(devices);
    channel client = [&] {
      listener waiting(address, port);
      std::cerr << "listening on " << address << " port " << port << '\n';
      return waiting.accept();
    }();
    std::cerr << "serving a client, which shows the progress and the results\n";
    serve(end, client, data_port(port));
  } catch (const interrupted& by) {
    by.resume();
  }
}

void show_saved_results(const std::string& path, const output_choice& output) {
  const std::string text = read_file(path);
  results all;
  try {
    all = results_from_json(text);
  } catch (const std::exception& problem) {
    throw error(EINVAL, path + " is not a results file that `bench report` can read: " +
                            printable(problem.what()).substr(0, 200));
  }
  prepare(output);
  show(all, output);
}

}  // namespace hmm_p2p::bench
