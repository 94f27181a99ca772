// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/perftest.hpp"

#include "bench/model/json_fields.hpp"
#include "support/text.hpp"

#include <regex>

namespace hmm_p2p::bench {
namespace {

/// perftest writes its report with printf(), so a figure can be "inf" or "-nan". Debian 12's also
/// leaves keys unquoted and ends each member with a comma.
json results_in(const std::string& report) {
  constexpr std::size_t longest = 1000;
  std::string_view members = after(after(report, "\n\"results\""), "{");
  if (members.empty()) members = after(report, "\nresults: {");
  std::string text(members.substr(0, std::min(members.find('}'), longest)));
  text = std::regex_replace(text, std::regex(R"(-?\b(inf|nan)\b)"), "null");
  text = std::regex_replace(text, std::regex(R"(([\w.]+):)"), R"("$1":)");
  return parse_json("{" + text.erase(text.find_last_not_of(", \n") + 1) + "}");
}

}  // namespace

std::vector<std::string> perftest_command(const job& task, const device_choice& devices,
                                          const std::string& report_path) {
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
  words.insert(words.end(), devices.perftest_arguments.begin(), devices.perftest_arguments.end());
  if (!task.is_server()) {
    words.insert(words.end(), {"--out_json", "--out_json_file=" + report_path, task.server});
  }
  return words;
}

std::optional<timing> parse_perftest(const std::string& report, const job& task) {
  const json figures = results_in(report);
  const auto figure = [&](const char* key) {
    if (!figures.contains(key)) throw std::runtime_error(task.work.tool() + " reported no " + key);
    return optional_at<double>(figures, key).value_or(0);
  };
  timing time{.messages = static_cast<std::uint64_t>(figure("n_iterations"))};
  if (time.messages == 0) return timing{.average = task.work.is_latency() ? task.seconds * 1e6 : 0};
  if (task.work.is_latency()) {
    time.average = figure("t_avg");
    if (task.iterations != 0) {
      time.typical = figure("t_typical");
      time.p99 = figure("percentile_99");
    }
  } else {
    // Below 1 MiB/s the message rate has more digits than the average.
    const double from_rate = figure("MsgRate") * 1e6 * static_cast<double>(task.work.bytes) / mib;
    time.average = figure("BW_average") < 1 ? from_rate : figure("BW_average");
  }
  if (time.average < smallest_figure || time.average > largest_figure) return std::nullopt;
  return time;
}

}  // namespace hmm_p2p::bench
