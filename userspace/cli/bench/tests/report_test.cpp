// SPDX-License-Identifier: GPL-2.0
#include "bench/model/plan.hpp"
#include "bench/report/plot.hpp"
#include "bench/report/results_file.hpp"
#include "bench/report/table.hpp"
#include "bench/tests/workloads.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <regex>

namespace hmm_p2p::bench {
namespace {

using testing::HasSubstr;
using testing::Not;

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

TEST(Plan, TheDemoHasTheWholeCurve) {
  const plan planned = make_plan("demo", {});
  for (const run::touch_rate touch : {touch_once, {10}, {1000}, touch_infinite}) {
    for (const memory_mode mode : {odp_p2p, odp_migrate}) {
      EXPECT_THAT(planned.workloads,
                  testing::Contains(workload{write_bw, 64 * kib, 1, touch, mode}));
    }
  }
}

TEST(Plan, ModesTakeTurnsWithinTheirGroup) {
  const plan planned = make_plan({}, {.modes = {odp_p2p, odp_migrate, dmabuf, host}});
  EXPECT_EQ(round_order(planned.workloads, 0), (std::vector<std::size_t>{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(round_order(planned.workloads, 5), (std::vector<std::size_t>{1, 2, 3, 0, 5, 6, 7, 4}));
}

results some_results() {
  results all{.hosts = {{.kernel = "7.3", .emulated = true}}, .seconds = 1, .complete = true};
  for (const double speed : {900.0, 1000.0, 1400.0}) {
    all.add(direct, {.time = {.messages = 1, .average = speed}});
    all.add(migrating, {.time = {.messages = 1, .average = speed / 40},
                        .counts = {.pages_migrated = 700, .nic_faults = std::nullopt}});
  }
  all.add({write_bw, 64 * kib, 1, touch_once, host}, {.time = {.messages = 1, .average = 1000}});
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
    all.add(direct, {.time = {.messages = 1, .average = 3.0 * round}});
    all.add(migrating, {.time = {.messages = 1, .average = 1.0 * round}});
    all.add(latency, {.time = {.messages = 1, .average = 1.0 * round}});
    all.add({read_lat, 64 * kib, 1, touch_infinite, dmabuf},
            {.time = {.messages = 1, .average = 2.0 * round}});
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

void add_rounds(results& all, const workload& work, std::initializer_list<double> averages) {
  for (const double average : averages) {
    all.add(work, {.time = {.messages = average > 0 ? 1U : 0U, .average = average}});
  }
}

/// With one space between cells.
std::string table_of(const results& all) {
  return std::regex_replace(results_to_table(all), std::regex(" +"), " ");
}

TEST(Curve, SaysWhereTheSeriesPaysAndWhereTheBaselineStalls) {
  results all;
  const auto add = [&](run::touch_rate touch, std::initializer_list<double> migrating_rounds) {
    add_rounds(all, {write_bw, 64 * kib, 1, touch, odp_p2p}, {800, 850, 900});
    add_rounds(all, {write_bw, 64 * kib, 1, touch, odp_migrate}, migrating_rounds);
  };
  add(touch_infinite, {0, 0, 3});
  add({1000}, {0, 8.5, 9});
  add(touch_once, {1000, 1000, 1000});
  add({10}, {400, 425, 810});
  const std::string text = table_of(all);
  EXPECT_THAT(text, HasSubstr("buffers once 10/s 1,000/s throughout\n"));
  EXPECT_THAT(text, HasSubstr("odp-migrate 1,000 425 8.50 stalls\n"));
  EXPECT_THAT(text, HasSubstr("speed-up 0.850x 2.00x 100x baseline stalls\n"));
  EXPECT_THAT(text, HasSubstr("best at: 1,000/s, throughout.\n"));
  EXPECT_THAT(text, HasSubstr("no clear gain at: once, 10/s.\n"));
  EXPECT_THAT(text, HasSubstr("that completed no message 0 2\n"));
  EXPECT_THAT(results_to_json(all), HasSubstr("\"stalls\": true,\n   \"stalled_rounds\": 2"));
}

std::string comparing(workload work, double direct, double migrating_average) {
  results all;
  for (int round = 0; round < 10; ++round) {
    work.mode = odp_p2p;
    add_rounds(all, work, {direct});
    work.mode = odp_migrate;
    add_rounds(all, work, {migrating_average});
  }
  return table_of(all);
}

TEST(Results, AHandfulOfMessagesIsAStallAndGivesNoRatio) {
  const std::string text = comparing(migrating, 1480, 0.0625);
  EXPECT_THAT(text, HasSubstr("MiB/s 1,480 0.0625\n"));
  EXPECT_THAT(text, HasSubstr("speed-up - baseline stalls\n"));
  EXPECT_THAT(text, HasSubstr("A mode stalls if"));
  EXPECT_THAT(text, Not(HasSubstr("23,680")));
  EXPECT_THAT(comparing(migrating, 1, 1000), HasSubstr("speed-up - it stalls\n"));
  EXPECT_THAT(comparing(latency, 40, 40000), HasSubstr("speed-up - baseline stalls\n"));
  EXPECT_THAT(comparing(latency, 40000, 40), HasSubstr("speed-up - it stalls\n"));
  EXPECT_THAT(comparing(migrating, 999, 1), HasSubstr("speed-up - 999x\n"));
  EXPECT_THAT(comparing(migrating, 999, 1), Not(HasSubstr("stalls")));
}

TEST(Results, AStalledLatencyIsNoFigure) {
  results all;
  add_rounds(all, latency, {40});
  all.add({read_lat, 64 * kib, 1, touch_infinite, odp_migrate}, {.time = {.average = 1e6}});
  EXPECT_THAT(table_of(all), HasSubstr("average us 40.0 stalls\n"));
  EXPECT_THAT(table_of(all), HasSubstr("speed-up - baseline stalls\n"));
  const std::string svg = results_to_plots(all).begin()->second;
  EXPECT_THAT(svg, HasSubstr("stalls at 1 size"));
  EXPECT_THAT(svg, Not(HasSubstr("1,000,000")));
}

TEST(Results, StagingIsComparedOnlyOnHardware) {
  results all{.hosts = {{}}};
  add_rounds(all, direct, {1600});
  add_rounds(all, {write_bw, 64 * kib, 1, touch_infinite, staged}, {10});
  EXPECT_THAT(results_to_table(all), HasSubstr("160x"));
  all.hosts[0].emulated = true;
  EXPECT_THAT(results_to_table(all), Not(HasSubstr("160x")));
}

TEST(Results, AHostResultJoinsEachTouchRate) {
  results all = some_results();
  add_rounds(all, {write_bw, 64 * kib, 1, {10}, dmabuf}, {1});
  add_rounds(all, {write_bw, mib, 1, touch_once, host}, {1});
  const result* on_host = &all.measured[2];
  EXPECT_EQ(all.groups(), (std::vector<group>{{all.measured.data(), &all.measured[1], on_host},
                                              {&all.measured[3], on_host},
                                              {&all.measured[4]}}));
}

std::string refusal(const std::string& text) {
  try {
    std::ignore = results_from_json(text);
  } catch (const std::exception& problem) {
    return problem.what();
  }
  return "";
}

TEST(Results, ValuesThatNoMachineGivesAreRefusedByName) {
  const std::string clean = results_to_json(some_results());
  const auto with = [&](const std::string& key, const std::string& value) {
    return std::regex_replace(clean, std::regex('"' + key + "\": [0-9.]+"),
                              '"' + key + "\": " + value);
  };
  for (const char* key : {"average", "gpu_passes_per_s", "messages", "pages_migrated", "pages",
                          "aborted_runs", "seconds"}) {
    EXPECT_EQ(refusal(with(key, "1")), "");
    for (const char* value : {"1.7e308", "-1", "5e-324", "18446744073709551615"}) {
      EXPECT_THAT(refusal(with(key, value)), HasSubstr(key)) << value;
    }
  }
}

TEST(Results, TheWidestRangeStillPlots) {
  results all;
  add_rounds(all, direct, {smallest_figure, largest_figure, largest_figure});
  add_rounds(all, migrating, {smallest_figure});
  const results reread = results_from_json(results_to_json(all));
  EXPECT_THAT(results_to_plots(reread).begin()->second, Not(testing::ContainsRegex("nan|inf")));
  EXPECT_THAT(results_to_table(reread), HasSubstr("baseline stalls"));
}

TEST(Results, DeepWideAndAmbiguousFilesAreRefused) {
  EXPECT_THAT(refusal(std::string(50'000, '[') + std::string(50'000, ']')), HasSubstr("nesting"));
  std::string keys = "{";
  for (int key = 0; key < 300'000; ++key) keys += '"' + std::to_string(key) + "\":0,";
  EXPECT_THAT(refusal(keys + R"("version":1})"), HasSubstr("keys in one object"));
  results all = some_results();
  all.measured.push_back(all.measured[0]);
  EXPECT_THAT(refusal(results_to_json(all)), HasSubstr("two results for ib_write_bw 64 KiB"));
  all.measured.pop_back();
  all.measured[0].samples.resize(most_rounds + 1);
  EXPECT_THAT(refusal(results_to_json(all)), HasSubstr("more than 1,000 rounds"));
}

TEST(Results, AFileOfTheFirstReleaseOpensWhole) {
  const results all = results_from_json(read_file(SAMPLE_DIRECTORY "/released/bench.json"));
  ASSERT_EQ(all.measured.size(), 6U);
  EXPECT_EQ(all.measured[0].repeated().uncalibrated, std::nullopt);
  const auto old = nlohmann::json::parse(read_file(SAMPLE_DIRECTORY "/released/bench.json"));
  for (const auto& change :
       nlohmann::json::diff(old, nlohmann::json::parse(results_to_json(all)))) {
    EXPECT_TRUE(change["op"] == "add" || change["path"] == "/hmm_p2p") << change;
  }
}

}  // namespace
}  // namespace hmm_p2p::bench
