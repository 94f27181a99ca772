// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/wire.hpp"

#include "bench/model/json_fields.hpp"

namespace hmm_p2p::run {

static void from_json(const bench::json& in, gpu_report& report) {
  in.at("pages").get_to(report.pages);
  in.at("pages_on_gpu").get_to(report.pages_on_gpu);
  report.pages_migrated = bench::optional_at<std::uint64_t>(in, "pages_migrated");
  in.at("gpu_passes").get_to(report.gpu_passes);
  report.seconds = in.at("microseconds").get<double>() / 1e6;
}

}  // namespace hmm_p2p::run

namespace hmm_p2p::bench {

constexpr int wire_version = 1;

template <typename Message>
constexpr int version_of = wire_version;
template <>
constexpr int version_of<run::gpu_report> = run::gpu_report::version;

static void to_json(json& out, const device_choice& devices) {
  out = {{"nic", devices.nic},
         {"port", devices.port},
         {"gid_index", or_null(devices.gid_index)},
         {"gpu", devices.gpu}};
}

static void from_json(const json& in, device_choice& devices) {
  in.at("nic").get_to(devices.nic);
  in.at("port").get_to(devices.port);
  devices.gid_index = optional_at<unsigned>(in, "gid_index");
  in.at("gpu").get_to(devices.gpu);
}

static void to_json(json& out, const job& task) {
  out = {{"work", task.work},
         {"seconds", task.seconds},
         {"iterations", task.iterations},
         {"server", task.server},
         {"tcp_port", task.tcp_port},
         {"sets_switch", task.sets_switch},
         {"counts_nic", task.counts_nic}};
}

static void from_json(const json& in, job& task) {
  in.at("work").get_to(task.work);
  task.seconds = static_cast<unsigned>(bounded_at(in, "seconds", 1, longest_run_seconds));
  task.iterations = bounded_at(in, "iterations", 0, most_iterations);
  in.at("server").get_to(task.server);
  in.at("tcp_port").get_to(task.tcp_port);
  in.at("sets_switch").get_to(task.sets_switch);
  in.at("counts_nic").get_to(task.counts_nic);
}

static void to_json(json& out, const end_report& report) {
  out = {{"time", or_null(report.time)},
         {"counts", report.counts},
         {"gpu_passes_per_s", report.gpu_passes_per_s}};
}

static void from_json(const json& in, end_report& report) {
  report.time = optional_at<timing>(in, "time");
  in.at("counts").get_to(report.counts);
  report.gpu_passes_per_s = figure_at(in, "gpu_passes_per_s");
}

static void to_json(json& out, const request& asked) {
  out = {{"start", or_null(asked.start)},
         {"finish_within", or_null(asked.finish_within)},
         {"last", or_null(asked.last)}};
}

static void from_json(const json& in, request& asked) {
  asked.start = optional_at<job>(in, "start");
  if (!in.at("finish_within").is_null()) {
    const auto longest = job{.seconds = longest_run_seconds}.patience().count();
    asked.finish_within = bounded_at(in, "finish_within", 0, static_cast<std::uint64_t>(longest));
  }
  if (in.contains("last")) asked.last = optional_at<bool>(in, "last");
}

static void to_json(json& out, const reply& answer) {
  out = {{"problem", or_null(answer.problem)},
         {"fatal", answer.fatal},
         {"aborted", answer.aborted},
         {"host", or_null(answer.host)},
         {"report", or_null(answer.report)}};
  if (!answer.host) return;
  out["boot_id"] = answer.host->boot_id;
  out["unavailable"] = reasons_to_json(answer.host->unavailable);
}

static void from_json(const json& in, reply& answer) {
  answer.problem = optional_at<std::string>(in, "problem");
  in.at("fatal").get_to(answer.fatal);
  answer.aborted = in.value("aborted", false);
  answer.host = optional_at<host_info>(in, "host");
  answer.report = optional_at<end_report>(in, "report");
  if (!answer.host) return;
  in.at("boot_id").get_to(answer.host->boot_id);
  answer.host->unavailable = reasons_from_json(in.at("unavailable"));
}

template <typename Message>
std::string encode(const Message& message) {
  json out = message;
  out["version"] = version_of<Message>;
  return dump(out);
}

template <typename Message>
Message decode(const std::string& line) {
  try {
    const json in = parse_json(line);
    require_version(in, version_of<Message>);
    return in.get<Message>();
  } catch (const std::exception& problem) {
    throw std::runtime_error(std::string("cannot understand the other end: ") + problem.what());
  }
}

template std::string encode(const device_choice&);
template std::string encode(const end_report&);
template std::string encode(const job&);
template std::string encode(const reply&);
template std::string encode(const request&);
template device_choice decode(const std::string&);
template end_report decode(const std::string&);
template job decode(const std::string&);
template reply decode(const std::string&);
template request decode(const std::string&);
template run::gpu_report decode(const std::string&);

}  // namespace hmm_p2p::bench
