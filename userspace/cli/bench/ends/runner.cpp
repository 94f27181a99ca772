// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/runner.hpp"

#include "support/text.hpp"

namespace hmm_p2p::bench {
namespace {

using namespace std::chrono_literals;

constexpr unsigned most_attempts = 5;
constexpr std::uint64_t fewest_iterations = 20;

bool has_failed(const results& so_far, const workload& work) {
  return std::ranges::find(so_far.failures, work, &failure::work) != so_far.failures.end();
}

std::string summary(const workload& work, const sample& run, const std::string& mark) {
  std::string text = run.time.messages == 0
                         ? "completed no message"
                         : figure_text(run.time.average) + " " + work.unit() + mark;
  if (const count pages = run.counts.pages_migrated; pages && work.uses_gpu()) {
    text += ", " + count_text(pages) + " pages migrated";
  }
  return text;
}

}  // namespace

runner::runner(bench_end& server, bench_end& client, std::string server_address,
               std::function<std::uint16_t()> tcp_port)
    : server_(server),
      client_(client),
      server_address_(std::move(server_address)),
      tcp_port_(std::move(tcp_port)),
      server_host_(server.describe()),
      client_host_(client.describe()),
      one_kernel_(server_host_.boot_id == client_host_.boot_id),
      one_nic_(one_kernel_ && server_host_.nic == client_host_.nic) {}

std::map<memory_mode, std::string> runner::unavailable() const {
  auto reasons = client_host_.unavailable;
  for (const auto& [mode, reason] : server_host_.unavailable) {
    reasons.try_emplace(mode, "on the server: " + reason);
  }
  return reasons;
}

void runner::run(plan planned, results& into, const observer& progress) {
  into.seconds = planned.seconds;
  into.hosts = {client_host_};
  if (!one_nic_ || server_host_.gpu != client_host_.gpu) into.hosts.push_back(server_host_);
  const auto reasons = unavailable();
  std::erase_if(planned.workloads, [&](const workload& work) {
    const auto reason = reasons.find(work.mode);
    if (reason != reasons.end()) into.skipped.insert(*reason);
    return reason != reasons.end();
  });

  std::vector<std::uint64_t> iterations(planned.workloads.size());
  const std::string of_all = "/" + std::to_string(planned.rounds * planned.workloads.size()) + "] ";
  std::size_t step = 0;
  for (unsigned round = 0; round < planned.rounds; ++round) {
    for (const std::size_t index : round_order(planned.workloads, round)) {
      const workload& work = planned.workloads[index];
      const std::string heading = "[" + std::to_string(++step) + of_all + work.to_string() + ": ";
      if (has_failed(into, work)) continue;
      std::string outcome;
      repeats repeated;
      try {
        if (round == 0) iterations[index] = iterations_for(work, planned.seconds, repeated);
        sample measured = measure(
            {.work = work, .seconds = planned.seconds, .iterations = iterations[index]}, repeated);
        measured.before = repeated;
        into.add(work, measured);
        outcome = summary(work, measured, emulation_mark(into.hosts));
      } catch (const fatal_error&) {
        throw;
      } catch (const std::exception& problem) {
        into.failures.push_back({work, problem.what(), repeated});
        outcome = "failed: " + printable(problem.what());
      }
      if (const auto lost = repeated.total()) {
        outcome += "; runs that gave no figures: " + count_text(lost);
      }
      progress(heading + outcome);
    }
  }
  into.complete = true;
}

// perftest gives a median and a p99 only for a fixed number of iterations, and the modes differ a
// hundredfold in how many fit in a second. A timed run finds the number.
std::uint64_t runner::iterations_for(const workload& work, unsigned seconds, repeats& repeated) {
  if (!work.is_latency() || work.mode == memory_mode::staged) return 0;
  const std::uint64_t fitting = measure({.work = work}, repeated).time.messages * seconds;
  // Against a busy GPU one message can take many seconds, so such a workload stays timed.
  if (work.mode == memory_mode::odp_migrate && fitting < fewest_iterations) return 0;
  return std::clamp(fitting, fewest_iterations, most_iterations);
}

// Without aliases a NIC fault can lose its race with a busy GPU until the kernel gives up, or our
// patience ends. That is a finding about the mode, so such runs are counted and repeated.
sample runner::measure(job task, repeats& repeated) {
  for (unsigned attempt = 1; attempt <= most_attempts; ++attempt) {
    task.tcp_port = tcp_port_();
    try {
      if (const auto measured = run_once(task)) return *measured;
      repeated += {.uncalibrated = 1};
    } catch (const aborted_run&) {
      ++repeated.aborted;
      if (task.work.mode != memory_mode::odp_migrate || attempt == most_attempts) throw;
    }
  }
  throw std::runtime_error("perftest could not calibrate its clock: the machine is too busy");
}

std::optional<sample> runner::run_once(job task) {
  server_.start(task);
  task.server = server_address_;
  task.sets_switch = !one_kernel_;
  task.counts_nic = !one_nic_;
  end_report at_client;
  const auto with_the_servers_words = [this](std::string reason) {
    try {
      server_.finish(1s);
    } catch (const std::exception& its_problem) {
      reason += std::string("; ") + its_problem.what();
    }
    return reason;
  };
  try {
    client_.start(task);
    at_client = client_.finish(task.patience());
  } catch (const fatal_error&) {
    throw;
  } catch (const aborted_run& problem) {
    throw aborted_run(with_the_servers_words(problem.what()));
  } catch (const std::exception& problem) {
    throw std::runtime_error(with_the_servers_words(problem.what()));
  }
  const end_report at_server = server_.finish(task.patience());

  const auto& time = at_client.time ? at_client.time : at_server.time;
  if (!time) return std::nullopt;
  sample both{*time, at_client.counts,
              (at_client.gpu_passes_per_s + at_server.gpu_passes_per_s) / 2};
  both.counts += at_server.counts;
  return both;
}

}  // namespace hmm_p2p::bench
