// SPDX-License-Identifier: GPL-2.0
#include "bench/report/results_file.hpp"

#include "bench/model/json_fields.hpp"

#include <set>

namespace hmm_p2p::bench {

static void to_json(json& out, const repeats& runs) {
  out = {{"aborted_runs", runs.aborted}, {"uncalibrated_runs", or_null(runs.uncalibrated)}};
}

static void from_json(const json& in, repeats& runs) {
  if (in.contains("aborted_runs")) runs.aborted = count_at(in, "aborted_runs");
  runs.uncalibrated =
      in.contains("uncalibrated_runs") ? count_or_null_at(in, "uncalibrated_runs") : std::nullopt;
}

static void to_json(json& out, const sample& run) {
  out = run.time;
  out.update(run.counts);
  out["gpu_passes_per_s"] = run.gpu_passes_per_s;
  out.update(run.before);
}

static void from_json(const json& in, sample& run) {
  in.get_to(run.time);
  in.get_to(run.counts);
  run.gpu_passes_per_s = figure_at(in, "gpu_passes_per_s");
  in.get_to(run.before);
}

static void to_json(json& out, const result& one) {
  const spread average = one.average();
  out = one.work;
  out.update({{"unit", one.work.unit()},
              {"median", average.median},
              {"min", average.lowest},
              {"max", average.highest}});
  if (one.work.is_latency()) {
    out["typical"] = or_null(one.median_of(&timing::typical));
    out["p99"] = or_null(one.median_of(&timing::p99));
  }
  out["gpu_passes_per_s"] = one.gpu_passes_per_s();
  out["messages"] = one.messages();
  out["stalls"] = one.stalls();
  out["stalled_rounds"] = one.stalled_rounds();
  out.update(one.repeated());
  out.update(one.total());
  out["rounds"] = one.samples;
}

static void from_json(const json& in, result& one) {
  in.get_to(one.work);
  in.at("rounds").get_to(one.samples);
  if (one.samples.empty()) throw std::invalid_argument("a result has no rounds");
  if (one.samples.size() > most_rounds) {
    throw std::invalid_argument("a result has more than " + count_text(most_rounds) + " rounds");
  }
}

static void to_json(json& out, const failure& failed) {
  out = failed.work;
  out["reason"] = failed.reason;
  out.update(failed.attempts);
}

static void from_json(const json& in, failure& failed) {
  in.get_to(failed.work);
  in.at("reason").get_to(failed.reason);
  in.get_to(failed.attempts);
}

static void to_json(json& out, const step_times& round) {
  out = {{"register_ns", round.register_ns},     {"fault_ns", round.fault_ns},
         {"discard_ns", round.discard_ns},       {"refault_ns", round.refault_ns},
         {"deregister_ns", round.deregister_ns}, {"bare_discard_ns", round.bare_discard_ns}};
}

static void to_json(json& out, const fault_cost& cost) {
  out = {{"memory", to_string(cost.measured.source)},
         {"folios", cost.measured.huge_folios ? "huge" : "small"},
         {"bytes", cost.measured.bytes},
         {"implicit", cost.measured.use.implicit},
         {"scattered", cost.measured.use.scattered},
         {"repeated", cost.measured.use.repeated},
         {"write_bytes", cost.measured.use.write_bytes},
         {"first_pass_faults", or_null(cost.first_pass_faults)},
         {"second_pass_faults", or_null(cost.second_pass_faults)},
         {"refaults", or_null(cost.refaults)},
         {"pages_on_gpu", cost.pages_on_gpu},
         {"fault_ns", cost.fault_ns},
         {"register_ns", cost.register_ns},
         {"deregister_ns", cost.deregister_ns},
         {"kernel_bytes", cost.kernel_bytes},
         {"rounds", cost.rounds}};
}

std::string fault_costs_to_json(const fault_costs& all) {
  const json out{{"version", results_version},
                 {"host", all.host},
                 {"odp_p2p", or_null(all.odp_p2p)},
                 {"rounds", all.rounds},
                 {"fault_costs", all.costs}};
  return dump(out, 1) + "\n";
}

std::string results_to_json(const results& all) {
  const std::string accelerators = accelerators_of(all.hosts);
  json out{{"version", results_version}, {"hmm_p2p", HMM_P2P_VERSION},
           {"started", all.started},     {"command", all.command},
           {"emulated", all.emulated()}, {"accelerator", accelerators},
           {"complete", all.complete},   {"seconds", all.seconds},
           {"hosts", all.hosts},         {"skipped", reasons_to_json(all.skipped)},
           {"failures", all.failures},   {"results", all.measured}};
  if (accelerators.empty()) out.erase("accelerator");
  return dump(out, 1) + "\n";
}

results results_from_json(const std::string& text) {
  const json in = parse_json(text);
  require_version(in, results_version);
  if (!in.contains("hosts")) {
    throw std::invalid_argument(
        "it has no hosts and their results; only `bench --output` and `bench --json` write such");
  }
  results all;
  in.at("results").get_to(all.measured);
  std::set<std::string> seen;
  for (const result& one : all.measured) {
    const std::string name = one.work.to_string();
    if (!seen.insert(name).second) throw std::invalid_argument("it has two results for " + name);
  }
  in.at("started").get_to(all.started);
  in.at("command").get_to(all.command);
  in.at("complete").get_to(all.complete);
  all.seconds = static_cast<unsigned>(bounded_at(in, "seconds", 0, longest_run_seconds));
  in.at("hosts").get_to(all.hosts);
  all.skipped = reasons_from_json(in.at("skipped"));
  in.at("failures").get_to(all.failures);
  return all;
}

}  // namespace hmm_p2p::bench
