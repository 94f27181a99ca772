// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/local_end.hpp"

#include "bench/ends/host_probe.hpp"
#include "bench/ends/perftest.hpp"
#include "bench/ends/wire.hpp"
#include "support/channel.hpp"

#include <hmm_p2p/odp_p2p_switch.hpp>

#include <unistd.h>

namespace hmm_p2p::bench {
namespace {

using namespace std::chrono_literals;

void wait_until_listening(process& program, const job& task) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!is_listening(task.tcp_port)) {
    if (program.wait(20ms) || std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the server never listened, and " +
                               program.problem().value_or("ended"));
    }
  }
}

count difference(count later, count earlier) {
  return later && earlier ? count(*later - *earlier) : std::nullopt;
}

}  // namespace

local_end::local_end(device_choice devices)
    : devices_(std::move(devices)),
      info_(probe_host(devices_)),
      model_(nic_model::open(devices_.nic)) {}

void local_end::start(const job& task) {
  running_.reset();
  if (task.sets_switch) set_switch(task.work.mode);
  if (task.is_server() && is_listening(task.tcp_port)) {
    throw fatal_error("TCP port " + std::to_string(task.tcp_port) + " is in use");
  }
  auto run = std::make_unique<running>();
  run->task = task;
  if (task.counts_nic) run->nic_at_start = nic_counts();
  launch(*run);
  if (task.is_server()) wait_until_listening(*run->program, task);
  running_ = std::move(run);
}

end_report local_end::finish(std::chrono::seconds patience) {
  const auto run = std::move(running_);
  if (!run) throw std::runtime_error("no run has been started");
  const job& task = run->task;
  std::ignore = run->program->wait(patience);
  if (const auto problem = run->program->problem()) {
    const std::string message = (task.is_server() ? "the server " : "the client ") + *problem;
    if (run->program->was_killed()) throw std::runtime_error(message);
    throw aborted_run(message);
  }

  end_report report;
  if (task.work.mode == memory_mode::staged) {
    report = decode<end_report>(run->program->output());
  } else {
    if (task.work.uses_gpu()) {
      const std::string line = run->gpu_report.contents();
      if (line.empty()) throw std::runtime_error("the program's buffer never reached the GPU");
      report = to_end_report(decode<run::gpu_report>(line));
    }
    if (!task.is_server()) report.time = parse_perftest(run->perftest_report.contents(), task);
  }
  if (task.counts_nic) {
    const tally now = nic_counts();
    report.counts.nic_faults = difference(now.nic_faults, run->nic_at_start.nic_faults);
    report.counts.payload_bytes_through_ram =
        difference(now.payload_bytes_through_ram, run->nic_at_start.payload_bytes_through_ram);
  }
  return report;
}

void local_end::set_switch(memory_mode mode) {
  if (mode != memory_mode::odp_p2p && mode != memory_mode::odp_migrate) return;
  const bool wanted = mode == memory_mode::odp_p2p;
  if (::access(odp_p2p_path, W_OK) != 0 && odp_p2p_enabled().value_or(false) == wanted) return;
  try {
    if (!switch_) switch_.emplace(odp_p2p_path);
    switch_->set(wanted);
  } catch (const std::exception& problem) {
    throw fatal_error(problem.what());
  }
}

void local_end::launch(running& run) const {
  const workload& work = run.task.work;
  if (work.mode == memory_mode::staged) {
    run.program.emplace(std::vector<std::string>{"/proc/self/exe", "bench", "staged-end",
                                                 encode(run.task), encode(devices_)},
                        run::environment{});
    return;
  }
  const run::settings on_gpu{.dmabuf = work.mode == memory_mode::dmabuf,
                             .touch = work.touch,
                             .gpu = devices_.gpu,
                             .report_path = run.gpu_report.path()};
  run.program.emplace(perftest_command(run.task, devices_, run.perftest_report.path()),
                      work.uses_gpu() ? on_gpu.to_environment() : run::environment{});
}

tally local_end::nic_counts() const {
  if (!model_) return {.nic_faults = std::nullopt, .payload_bytes_through_ram = std::nullopt};
  const auto counters = model_->counters();
  return {.nic_faults = counters.page_faults, .payload_bytes_through_ram = counters.ram_bytes()};
}

}  // namespace hmm_p2p::bench
