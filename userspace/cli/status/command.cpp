// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

#include <hmm_p2p/error.hpp>

#include "status/report.hpp"
#include "status/survey.hpp"

#include <CLI/CLI.hpp>

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <limits>
#include <thread>

namespace hmm_p2p::status {
namespace {

constexpr std::chrono::seconds second_sample_delay{1};
constexpr const char* clear_screen = "\033[H\033[2J";

struct options {
  std::optional<pid_t> pid;
  bool json = false;
  bool watch = false;
  double interval = 1;
};

class sampler {
 public:
  explicit sampler(std::optional<pid_t> pid) : pid_(pid) {}

  std::vector<judged_region> next() {
    std::vector<region> sample = survey_regions();
    if (pid_) {
      const auto ownerless = std::ranges::count(sample, std::optional<pid_t>(), &region::pid);
      if (ownerless > 0 && !std::exchange(warned_, true)) {
        std::cerr << "hmm-p2p: the kernel names no process for " << ownerless
                  << " of the regions; they show without --pid\n";
      }
      std::erase_if(sample, [&](const region& facts) { return facts.pid != pid_; });
    }
    return judge_(std::move(sample));
  }

 private:
  std::optional<pid_t> pid_;
  judge judge_;
  bool warned_ = false;
};

void print(const options& given, const std::vector<judged_region>& regions) {
  if (given.json) {
    std::cout << to_json(regions);
  } else if (given.pid && regions.empty()) {
    std::cout << "Process " << *given.pid << " has no memory region registered.\n";
  } else {
    std::cout << to_text(regions);
  }
}

void execute(options given) {
  if (given.pid) {
    given.pid = process_of(*given.pid);
    if (!is_running(*given.pid)) {
      throw error(ESRCH, "no process with the PID " + std::to_string(*given.pid) + " is running");
    }
  }
  sampler samples(given.pid);
  std::vector<judged_region> regions = samples.next();
  if (std::ranges::any_of(regions, needs_second_sample)) {
    std::this_thread::sleep_for(second_sample_delay);
    regions = samples.next();
  }

  const bool redraws = given.watch && !given.json && ::isatty(STDOUT_FILENO) != 0;
  for (;; regions = samples.next()) {
    if (redraws) std::cout << clear_screen;
    print(given, regions);
    if (!given.watch || !std::cout.flush()) return;
    std::this_thread::sleep_for(std::chrono::duration<double>(given.interval));
    if (given.pid && !is_running(*given.pid)) return;
    if (!given.json && !redraws) std::cout << '\n';
  }
}

void define(CLI::App& app) {
  const auto given = std::make_shared<options>();
  app.add_option_function<pid_t>(
         "--pid", [given](pid_t pid) { given->pid = pid; }, "Only the regions of this process")
      ->type_name("PID")
      ->check(CLI::Range(1, std::numeric_limits<pid_t>::max()).description(""));
  app.add_flag("--json", given->json, "Print one line of JSON for each report");
  CLI::Option* watch = app.add_flag("--watch", given->watch,
                                    "Report again and again; with --pid, until the process ends");
  app.add_option("--interval", given->interval, "Between the reports of --watch")
      ->type_name("SECONDS")
      ->needs(watch)
      ->capture_default_str();
  app.callback([given] {
    // CLI::Range would let NaN through.
    if (!(given->interval >= 0.1 && given->interval <= 86'400)) {
      throw CLI::ValidationError("--interval", "needs 0.1 to 86400 seconds");
    }
    execute(*given);
  });
}

const cli::command registered{"status", "Say whether each registered region is direct, and why not",
                              define};

}  // namespace
}  // namespace hmm_p2p::status
