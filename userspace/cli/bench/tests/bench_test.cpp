// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/perftest.hpp"
#include "bench/ends/process.hpp"
#include "bench/ends/remote_end.hpp"
#include "bench/ends/runner.hpp"
#include "bench/ends/staged_window.hpp"
#include "bench/ends/switch_keeper.hpp"
#include "bench/report/plot.hpp"
#include "bench/report/results_file.hpp"
#include "bench/report/table.hpp"
#include "support/text.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace hmm_p2p::bench {
namespace {

using namespace std::chrono_literals;
using enum memory_mode;
using enum operation;
using run::touch_infinite;
using run::touch_once;

constexpr workload direct{write_bw, 64 * kib, 1, touch_infinite, odp_p2p};
constexpr workload migrating{write_bw, 64 * kib, 1, touch_infinite, odp_migrate};
constexpr workload latency{read_lat, 64 * kib, 1, touch_infinite, odp_p2p};

TEST(Options, TouchRatesSurviveTheirText) {
  for (const char* text : {"once", "infinite", "250"}) {
    EXPECT_EQ(run::touch_rate::parse(text).to_string(), text);
  }
  for (const char* bad : {"", "0", "-1", "10/s", "4294967295"}) {
    EXPECT_THROW(std::ignore = run::touch_rate::parse(bad), std::invalid_argument) << bad;
  }
}

TEST(Plan, DropsWhatDoesNotDiffer) {
  const plan planned = make_plan(
      {}, {.operations = {read_lat}, .touches = {touch_once, touch_infinite}, .modes = {host}});
  EXPECT_EQ(planned.workloads, (std::vector<workload>{{read_lat, 64 * kib, 1, touch_once, host}}));
}

TEST(Plan, AnAxisReplacesThePresets) {
  const plan planned = make_plan("parity", {.sizes = {mib}});
  ASSERT_EQ(planned.workloads.size(), 2U);
  EXPECT_EQ(planned.workloads[1], (workload{write_bw, mib, default_depth, touch_once, dmabuf}));
}

TEST(Plan, ModesTakeTurnsWithinTheirGroup) {
  const plan planned = make_plan("demo", {});
  EXPECT_EQ(round_order(planned.workloads, 0), (std::vector<std::size_t>{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(round_order(planned.workloads, 5), (std::vector<std::size_t>{1, 2, 3, 0, 5, 6, 7, 4}));
}

TEST(Perftest, ReadsBandwidth) {
  const auto time = parse_perftest(" #bytes #it\n 65536 3210 0.00 200.63\t\t 0.003210\n", {direct});
  EXPECT_EQ(time->messages, 3210U);
  EXPECT_EQ(time->average, 200.63);
}

TEST(Perftest, TakesATinyBandwidthFromTheMessageRate) {
  const job task{.work = {write_bw, 64}};
  EXPECT_NEAR(parse_perftest("#bytes\n 64 50 0.00 0.00 0.000050\n", task)->average, 0.00305, 1e-5);
}

TEST(Perftest, ReadsLatency) {
  const auto time = parse_perftest("#bytes\n 65536 100 1.0 9.0 2.0 3.0 0.5 7.0 8.0\n",
                                   {.work = latency, .iterations = 100});
  EXPECT_EQ(time->typical, 2);
  EXPECT_EQ(time->average, 3);
  EXPECT_EQ(time->p99, 7);
}

TEST(Perftest, TellsAFailedCalibrationFromAStalledRun) {
  EXPECT_FALSE(parse_perftest("#bytes\n 65536 3210 0.00 0.00 0.000000\n", {direct}));
  EXPECT_FALSE(parse_perftest("#bytes\n 65536 9 inf inf inf inf -nan inf inf\n",
                              {.work = latency, .iterations = 9}));
  EXPECT_EQ(parse_perftest("#bytes\n 65536 0 0.00 0.00 0.000000\n", {direct})->average, 0);
  EXPECT_EQ(parse_perftest("#bytes\n 65536 0 inf 0.00\n", {.work = latency, .seconds = 2})->average,
            2e6);
  EXPECT_THROW(std::ignore = parse_perftest("#bytes\n", {direct}), std::runtime_error);
}

void expect_window_holds(std::uint64_t slots, std::uint64_t per_message, std::uint64_t depth) {
  staged_window window(slots, per_message, depth);
  std::uint64_t granted = 0;
  std::uint64_t delivered = 0;
  std::uint64_t most_under_way = 0;
  while (!window.drained()) {
    granted += window.grant();
    ASSERT_GT(granted, delivered) << "stalled";
    ASSERT_LE(granted, (window.messages() + depth) * per_message);
    most_under_way = std::max(most_under_way, granted - delivered++);
    if (window.deliver() && window.messages() >= 50) window.close();
  }
  EXPECT_EQ(most_under_way, std::min(slots, depth * per_message));
  EXPECT_EQ(granted, window.messages() * per_message);
}

TEST(Staged, WindowFillsTheRingAndKeepsTheDepth) {
  for (const std::uint64_t slots : {8, 128}) {
    for (const std::uint64_t per_message : {1, 3, 16, 33}) {
      for (const std::uint64_t depth : {1, 2, 128}) expect_window_holds(slots, per_message, depth);
    }
  }
}

results some_results() {
  results all{.hosts = {{.kernel = "7.3", .emulated = true}}, .seconds = 1, .complete = true};
  for (const double speed : {900.0, 1000.0, 1400.0}) {
    all.add(direct, {.time = {.average = speed}});
    all.add(migrating, {.time = {.average = speed / 40},
                        .counts = {.pages_migrated = 700, .nic_faults = std::nullopt}});
  }
  all.add({write_bw, 64 * kib, 1, touch_once, host}, {.time = {.average = 1000}});
  return all;
}

TEST(Results, TableComparesMediansAndTotalsCounts) {
  const std::string text = results_to_table(some_results());
  for (const char* part : {"2,100", "unknown", "40.0x", "1.00x", "MiB/s (emulated)"}) {
    EXPECT_TRUE(contains(text, part)) << part << " is not in\n" << text;
  }
  EXPECT_EQ(some_results().groups().size(), 1U);
}

TEST(Results, TableGivesAnIntervalAfterEnoughRounds) {
  EXPECT_FALSE(contains(results_to_table(some_results()), "interval"));
  results all;
  for (int round = 1; round <= 10; ++round) {
    all.add(direct, {.time = {.average = 3.0 * round}});
    all.add(migrating, {.time = {.average = 1.0 * round}});
    all.add(latency, {.time = {.average = 1.0 * round}});
    all.add({read_lat, 64 * kib, 1, touch_infinite, dmabuf}, {.time = {.average = 2.0 * round}});
  }
  const std::string text = results_to_table(all);
  for (const char* part : {"3.00x (3.00 to 3.00)", "2.00x (2.00 to 2.00)"}) {
    EXPECT_TRUE(contains(text, part)) << part << " is not in\n" << text;
  }
}

TEST(Results, SurviveTheirFile) {
  results all = some_results();
  all.failures.push_back({latency, "a \"quoted\"\nreason"});
  all.skipped[dmabuf] = "no route";
  const std::string text = results_to_json(all);
  EXPECT_TRUE(contains(text, R"("median": 1000.0)"));
  EXPECT_EQ(results_to_json(results_from_json(text)), text);
}

TEST(Results, AnotherVersionIsRefused) {
  std::string text = results_to_json(some_results());
  text.replace(text.find(R"("version": 1)"), 12, R"("version": 2)");
  EXPECT_THROW(std::ignore = results_from_json(text), std::invalid_argument);
}

TEST(Results, PlotsSayEmulatedAndSurviveAStalledRound) {
  results all = some_results();
  all.add(migrating, {});
  const std::string svg = results_to_plots(all).at("ib_write_bw-t1-infinite.svg");
  EXPECT_TRUE(contains(svg, "(emulated)"));
  EXPECT_TRUE(contains(svg, "odp-migrate"));
  EXPECT_FALSE(contains(svg, "nan") || contains(svg, "inf\""));
}

TEST(Results, EveryFormNamesTheAccelerator) {
  results all = some_results();
  all.hosts[0].emulated_under = accelerator::kvm;
  const std::string text = results_to_json(all);
  EXPECT_TRUE(contains(text, "\n \"accelerator\": \"KVM\""));
  const results reread = results_from_json(text);
  EXPECT_TRUE(contains(results_to_table(reread), "MiB/s (emulated, KVM)"));
  EXPECT_TRUE(contains(results_to_plots(reread).begin()->second, "(emulated, KVM)"));
  const fault_costs costs{.host = all.hosts[0]};
  EXPECT_TRUE(contains(fault_costs_to_table(costs), "CPU time (emulated, KVM)"));
  EXPECT_TRUE(contains(fault_costs_to_json(costs), R"("accelerator": "KVM")"));
}

TEST(Results, OpenWithoutAnAcceleratorOrWithAStrangeOne) {
  const std::string plain = results_to_json(some_results());
  ASSERT_FALSE(contains(plain, "accelerator"));
  for (const char* key : {"", R"("accelerator": null,)", R"("accelerator": "<HVF>",)"}) {
    const std::string text = std::string(plain).insert(plain.find(R"("kernel")"), key);
    EXPECT_EQ(results_to_json(results_from_json(text)), plain) << key;
  }
}

TEST(Results, TheMarkCoversBothHosts) {
  const host_info hardware{};
  const host_info silent{.emulated = true};
  const host_info tcg{.emulated = true, .emulated_under = accelerator::tcg};
  const host_info kvm{.emulated = true, .emulated_under = accelerator::kvm};
  EXPECT_EQ(emulation_mark({hardware, hardware}), "");
  EXPECT_EQ(emulation_mark({hardware, tcg}), " (emulated, TCG)");
  EXPECT_EQ(emulation_mark({kvm, kvm}), " (emulated, KVM)");
  EXPECT_EQ(emulation_mark({kvm, tcg}), " (emulated, KVM and TCG)");
  EXPECT_EQ(emulation_mark({kvm, silent}), " (emulated, KVM and unknown)");
}

/// Reports 10 migrations and, if it is to count them, 3 faults.
class scripted_end final : public bench_end {
 public:
  explicit scripted_end(const std::string& boot_id) : host{.boot_id = boot_id} {}

  host_info describe() override { return host; }
  void start(const job& task) override { jobs.push_back(task); }
  end_report finish(std::chrono::seconds /*patience*/) override {
    const job& task = jobs.back();
    if (task.work.mode == failing) throw std::runtime_error("as scripted");
    if (errors-- > 0) throw std::runtime_error(error_text);
    end_report report{.counts = {.pages_migrated = 10, .nic_faults = task.counts_nic ? 3 : 0}};
    if (!task.is_server() && bad_clocks-- <= 0) report.time = {.messages = messages, .average = 7};
    return report;
  }

  host_info host;
  std::vector<job> jobs;
  std::optional<memory_mode> failing;
  std::uint64_t messages = 500;
  int bad_clocks = 0;
  int errors = 0;
  std::string error_text;
};

results run_between(bench_end& server, bench_end& client, std::vector<workload> workloads) {
  results all;
  runner(server, client, "server", [] {
    return 7;
  }).run({std::move(workloads), 2}, all, [](const std::string&) {});
  return all;
}

TEST(Runner, CountsASharedNicOnce) {
  scripted_end server("a");
  scripted_end same_host("a");
  scripted_end other_host("b");
  const tally shared = run_between(server, same_host, {direct}).measured.at(0).total();
  EXPECT_EQ(shared.nic_faults, 2 * 3U);
  EXPECT_EQ(shared.pages_migrated, 2 * 20U);
  EXPECT_FALSE(same_host.jobs.at(0).sets_switch);
  EXPECT_EQ(run_between(server, other_host, {direct}).measured.at(0).total().nic_faults, 2 * 6U);
  EXPECT_TRUE(other_host.jobs.at(0).sets_switch);
}

TEST(Runner, GoesOnAfterAFailure) {
  scripted_end server("a");
  scripted_end client("a");
  client.failing = odp_migrate;
  const results all = run_between(server, client, {migrating, direct});
  ASSERT_EQ(all.failures.size(), 1U);
  EXPECT_EQ(all.failures[0].work, migrating);
  EXPECT_EQ(all.measured.at(0).samples.size(), 2U);
}

TEST(Runner, RepeatsARunWhoseClockFailed) {
  scripted_end server("a");
  scripted_end client("a");
  client.bad_clocks = 2;
  EXPECT_EQ(run_between(server, client, {direct}).measured.at(0).samples.size(), 2U);
  EXPECT_EQ(client.jobs.size(), 4U);
}

TEST(Runner, ForgivesALostRaceOnlyWhenMigratingAndNotForEver) {
  for (const char* text : {"Completion with error at client", "the client did not end in time"}) {
    SCOPED_TRACE(text);
    scripted_end server("a");
    scripted_end client("a");
    client.error_text = text;
    client.errors = 2;
    EXPECT_EQ(run_between(server, client, {migrating}).measured.at(0).aborted_runs(), 2U);
    client.errors = 1;
    EXPECT_EQ(run_between(server, client, {direct}).failures.size(), 1U);
    client.errors = 5;
    EXPECT_EQ(run_between(server, client, {migrating}).failures.size(), 1U);
  }
}

TEST(Runner, SizesLatencyRunsByATimedOne) {
  scripted_end server("a");
  scripted_end client("a");
  std::ignore = run_between(server, client, {latency});
  ASSERT_EQ(client.jobs.size(), 3U);
  EXPECT_EQ(client.jobs[0].iterations, 0U);
  EXPECT_EQ(client.jobs[2].iterations, 500U);
}

TEST(Runner, KeepsALatencyRunTimedIfMigrationStallsIt) {
  scripted_end server("a");
  scripted_end client("a");
  client.messages = 1;
  workload stalled = latency;
  stalled.mode = odp_migrate;
  std::ignore = run_between(server, client, {stalled});
  ASSERT_EQ(client.jobs.size(), 3U);
  EXPECT_EQ(client.jobs[2].iterations, 0U);
}

TEST(Remote, CarriesJobsReasonsAndFailures) {
  scripted_end behind("b");
  behind.host.unavailable[dmabuf] = "no route";
  behind.failing = odp_migrate;
  listener waiting("127.0.0.1", 0);
  ASSERT_TRUE(is_listening(waiting.port()));
  std::jthread serving([&] {
    channel client = waiting.accept();
    serve(behind, client, 7);
  });
  remote_end server(channel::connect("127.0.0.1", waiting.port()));
  scripted_end client("a");
  const results all =
      run_between(server, client, {direct, migrating, {.bytes = 1, .mode = dmabuf}});
  EXPECT_EQ(all.measured.at(0).total().pages_migrated, 2 * 20U);
  EXPECT_EQ(all.failures.at(0).reason, "as scripted");
  EXPECT_EQ(all.skipped.at(dmabuf), "on the server: no route");
  EXPECT_THROW(server.start({.work = direct, .server = "127.0.0.1", .tcp_port = 7}), fatal_error);
  EXPECT_THROW(server.start({.work = direct, .tcp_port = 8}), fatal_error);
}

TEST(Remote, APeerMayNameItsAccelerator) {
  reply sent{.host = host_info{.emulated = true}};
  ASSERT_FALSE(contains(encode(sent), "accelerator"));
  EXPECT_FALSE(decode<reply>(encode(sent)).host->emulated_under);
  sent.host->emulated_under = accelerator::tcg;
  EXPECT_EQ(decode<reply>(encode(sent)).host->emulated_under, accelerator::tcg);
}

TEST(Process, ReportsItsStatusAndLastWords) {
  process child({"sh", "-c", "echo $GREETING; echo oh no >&2; exit 3"}, {{"GREETING", "hello"}});
  ASSERT_TRUE(child.wait(60s));
  EXPECT_EQ(child.output(), "hello\n");
  EXPECT_EQ(child.problem(), "ended with status 3: oh no");
}

class Switch : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(::write(file.fd(), "Y\n", 2), 2); }

  scratch_file file;
};

TEST_F(Switch, IsHeldAndRestored) {
  {
    switch_keeper keeper(file.path());
    keeper.set(false);
    EXPECT_EQ(file.contents(), "N\n");
    EXPECT_THROW(switch_keeper{file.path()}, std::runtime_error);
  }
  EXPECT_EQ(file.contents(), "Y\n");
}

TEST_F(Switch, IsRestoredAfterAKill) {
  const std::string path = file.path();
  const auto set_and_die = [&] {
    switch_keeper keeper(path);
    keeper.set(false);
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(set_and_die(), testing::KilledBySignal(SIGKILL), "");
  for (int tries = 0; tries < 600 && file.contents() != "Y\n"; ++tries) {
    std::this_thread::sleep_for(100ms);
  }
  EXPECT_EQ(file.contents(), "Y\n");
}

}  // namespace
}  // namespace hmm_p2p::bench
