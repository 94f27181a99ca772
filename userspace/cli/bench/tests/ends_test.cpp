// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/perftest.hpp"
#include "bench/ends/process.hpp"
#include "bench/ends/remote_end.hpp"
#include "bench/ends/runner.hpp"
#include "bench/ends/staged_window.hpp"
#include "bench/ends/switch_keeper.hpp"
#include "bench/tests/workloads.hpp"
#include "support/text.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

namespace hmm_p2p::bench {
namespace {

using namespace std::chrono_literals;
std::optional<timing> timing_of(const std::string& members, const job& task) {
  return parse_perftest(
      "{\n\"test_info\": {\n\"Mtu\": 4096\n},\n\"results\": {\n" + members + "\n}\n}\n", task);
}

TEST(Perftest, ReadsBandwidth) {
  const auto time =
      timing_of(R"("n_iterations": 3210, "BW_average": 200.63, "MsgRate": 0.003210)", {direct});
  EXPECT_EQ(time->messages, 3210U);
  EXPECT_EQ(time->average, 200.63);
}

TEST(Perftest, TakesATinyBandwidthFromTheMessageRate) {
  const auto time = timing_of(R"("n_iterations": 50, "BW_average": 0.00, "MsgRate": 0.000050)",
                              {.work = {write_bw, 64}});
  EXPECT_NEAR(time->average, 0.00305, 1e-5);
}

TEST(Perftest, ReadsLatencyAsDebian12WritesIt) {
  const auto time = parse_perftest(
      "test_info: {\ntest: RDMA_Read_Latency_Test,\n},\nresults: {\nn_iterations: 100,\n"
      "t_typical: 2.00,\nt_avg: 3.00,\npercentile_99: 7.00,\npercentile_99.9: 8.00,\n},\n",
      {.work = latency, .iterations = 100});
  EXPECT_EQ(time->typical, 2);
  EXPECT_EQ(time->average, 3);
  EXPECT_EQ(time->p99, 7);
}

TEST(Perftest, TellsAFailedCalibrationFromAStalledRun) {
  EXPECT_FALSE(timing_of(R"("n_iterations": 3210, "BW_average": 0.00, "MsgRate": 0.0)", {direct}));
  EXPECT_FALSE(timing_of(
      R"("n_iterations": 9, "t_typical": inf, "t_avg": inf, "t_stdev": -nan, "percentile_99": inf)",
      {.work = latency, .iterations = 9}));
  EXPECT_EQ(timing_of(R"("n_iterations": 0, "BW_average": 0.00)", {direct})->average, 0);
  EXPECT_EQ(
      timing_of(R"("n_iterations": 0, "t_avg": inf)", {.work = latency, .seconds = 2})->average,
      2e6);
  EXPECT_THROW(std::ignore = parse_perftest("", {direct}), std::runtime_error);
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

/// Reports 10 migrations and, if it is to count them, 3 faults.
class scripted_end final : public bench_end {
 public:
  explicit scripted_end(const std::string& boot_id) : host{.boot_id = boot_id} {}

  host_info describe() override { return host; }
  void start(const job& task) override { jobs.push_back(task); }
  end_report finish(std::chrono::seconds /*patience*/) override {
    const job& task = jobs.back();
    if (task.work.mode == failing) throw std::runtime_error("Completion with error");
    if (aborts-- > 0) throw aborted_run("as scripted");
    end_report report{.counts = {.pages_migrated = 10, .nic_faults = task.counts_nic ? 3 : 0}};
    if (!task.is_server() && bad_clocks-- <= 0) report.time = {.messages = messages, .average = 7};
    return report;
  }

  host_info host;
  std::vector<job> jobs;
  std::optional<memory_mode> failing;
  std::uint64_t messages = 500;
  int bad_clocks = 0;
  int aborts = 0;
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
  EXPECT_EQ(client.jobs.size(), 3U) << "a message's words made it repeat the run";
  EXPECT_EQ(all.measured.at(0).samples.size(), 2U);
}

TEST(Runner, RepeatsAndCountsARunWhoseClockFailed) {
  for (const workload& work : {direct, latency}) {
    scripted_end server("a");
    scripted_end client("a");
    client.bad_clocks = 2;
    const result one = run_between(server, client, {work}).measured.at(0);
    EXPECT_EQ(one.samples.size(), 2U);
    EXPECT_EQ(one.repeated().uncalibrated, 2U);
    client.bad_clocks = 5;
    EXPECT_EQ(run_between(server, client, {work}).failures.at(0).attempts.uncalibrated, 5U);
  }
}

TEST(Runner, ForgivesAnAbortedRunOnlyWhenMigratingAndNotForEver) {
  scripted_end server("a");
  scripted_end client("a");
  for (scripted_end* end : {&server, &client}) {
    end->aborts = 2;
    EXPECT_EQ(run_between(server, client, {migrating}).measured.at(0).repeated().aborted, 2U);
    end->aborts = 1;
    EXPECT_EQ(run_between(server, client, {direct}).failures.size(), 1U);
    end->aborts = 5;
    EXPECT_EQ(run_between(server, client, {migrating}).failures.at(0).attempts.aborted, 5U);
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

class Remote : public testing::Test {
 protected:
  channel connect(std::chrono::seconds silence = 600s) {
    serving = std::async(std::launch::async, [this, silence] {
      try {
        channel client = waiting.accept();
        serve(behind, client, 7, silence);
      } catch (const std::exception& problem) {
        return std::string(problem.what());
      }
      return std::string();
    });
    return channel::connect("127.0.0.1", waiting.port());
  }

  scripted_end behind{"b"};
  listener waiting{"127.0.0.1", 0};
  std::future<std::string> serving;  ///< the server's error
};

TEST_F(Remote, CarriesJobsReasonsAndFailures) {
  behind.host.unavailable[dmabuf] = "no route";
  behind.failing = odp_p2p;
  behind.aborts = 1;
  ASSERT_TRUE(is_listening(waiting.port()));
  remote_end server(connect());
  scripted_end client("a");
  const results all =
      run_between(server, client, {direct, migrating, {.bytes = 1, .mode = dmabuf}});
  EXPECT_EQ(all.measured.at(0).total().pages_migrated, 2 * 20U);
  EXPECT_EQ(all.measured.at(0).repeated().aborted, 1U);
  EXPECT_EQ(all.failures.at(0).reason, "Completion with error");
  EXPECT_EQ(all.skipped.at(dmabuf), "on the server: no route");
  EXPECT_THROW(server.start({.work = direct, .server = "127.0.0.1", .tcp_port = 7}), fatal_error);
  EXPECT_THROW(server.start({.work = direct, .tcp_port = 8}), fatal_error);
  server.leave();
  EXPECT_EQ(serving.get(), "");
}

TEST_F(Remote, TheServerGivesUpOnASilentClient) {
  const channel silent = connect(1s);
  EXPECT_EQ(serving.get(), "the client sent nothing for 1 s");
}

TEST_F(Remote, TheServerFailsIfItsClientGoesAway) {
  const std::string gone = "the client went away before its benchmark was over";
  connect();
  EXPECT_EQ(serving.get(), gone);
  remote_end(connect()).describe();
  EXPECT_EQ(serving.get(), gone);
  remote_end(connect()).start({.work = direct, .tcp_port = 7});
  EXPECT_EQ(serving.get(), gone);
}

TEST_F(Remote, AClientOfTheFirstReleaseLeavesWithoutAWord) {
  std::ignore = connect().exchange(R"({"start":null,"finish_within":null,"version":1})", 600s);
  EXPECT_EQ(serving.get(), "");
}

TEST_F(Remote, APeerMayNameItsAccelerator) {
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
