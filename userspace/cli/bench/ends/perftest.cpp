// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/perftest.hpp"

#include <sstream>
#include <stdexcept>

namespace hmm_p2p::bench {
namespace {

// Columns of perftest's three tables, after the size and the iterations.
constexpr std::size_t iterations_column = 1;
namespace bandwidth {
constexpr std::size_t average = 3;
constexpr std::size_t million_messages_per_s = 4;
}  // namespace bandwidth
namespace latency {
constexpr std::size_t typical = 4;
constexpr std::size_t average = 5;
constexpr std::size_t p99 = 7;
}  // namespace latency
namespace timed_latency {
constexpr std::size_t average = 2;
}  // namespace timed_latency

std::vector<double> result_row(const std::string& output, std::uint64_t bytes) {
  std::istringstream lines(output.substr(std::min(output.find("#bytes"), output.size())));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::vector<double> row;
    for (std::string word; words >> word;) row.push_back(std::strtod(word.c_str(), nullptr));
    if (!row.empty() && row.front() == static_cast<double>(bytes)) return row;
  }
  return {};
}

}  // namespace

std::vector<std::string> perftest_command(const job& task, const device_choice& devices) {
  const workload& work = task.work;
  std::vector<std::string> words{to_string(work.op), "-F", "-d", devices.nic};
  const auto add = [&](const char* option, std::uint64_t value) {
    words.insert(words.end(), {option, std::to_string(value)});
  };
  add("-i", devices.port);
  if (devices.gid_index) add("-x", *devices.gid_index);
  add("-p", task.tcp_port);
  add("-s", work.bytes);
  if (!work.is_latency()) add("-t", work.depth);
  if (task.iterations != 0) {
    add("-n", task.iterations);
  } else {
    add("-D", task.seconds);
    add("-f", 0);  // With a margin, the counts would cover more than the time does.
  }
  if (work.mode == memory_mode::odp_p2p || work.mode == memory_mode::odp_migrate) {
    words.emplace_back("--odp");
  }
  if (!task.is_server()) words.push_back(task.server);
  return words;
}

bool mentions_completion_error(const std::string& last_words) {
  return last_words.find("Completion with error") != std::string::npos;
}

std::optional<timing> parse_perftest(const std::string& output, const job& task) {
  const std::vector<double> row = result_row(output, task.work.bytes);
  const auto column = [&](std::size_t index) {
    if (index >= row.size()) throw std::runtime_error(task.work.tool() + " printed no result");
    return row[index];
  };
  timing time{.messages = static_cast<std::uint64_t>(column(iterations_column))};
  if (!task.work.is_latency()) {
    // Below 1 MiB/s the message rate has more digits than the average.
    const double from_rate = column(bandwidth::million_messages_per_s) * 1e6 *
                             static_cast<double>(task.work.bytes) / mib;
    time.average = column(bandwidth::average) < 1 ? from_rate : column(bandwidth::average);
    if (time.messages == 0) return time;
  } else if (task.iterations == 0) {
    time.average = column(timed_latency::average);
    if (time.messages == 0) return timing{.average = task.seconds * 1e6};
  } else {
    time.average = column(latency::average);
    time.typical = column(latency::typical);
    time.p99 = column(latency::p99);
  }
  if (!std::isfinite(time.average) || time.average <= 0) return std::nullopt;
  return time;
}

}  // namespace hmm_p2p::bench
