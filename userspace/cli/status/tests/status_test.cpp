// SPDX-License-Identifier: GPL-2.0
#include "status/report.hpp"
#include "support/text.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace hmm_p2p::status {
namespace {

region mlx5_region() {
  region facts;
  facts.nic = "mlx5_0";
  facts.on_mlx5 = true;
  facts.number = 7;
  facts.pid = 42;
  facts.process = "job";
  facts.length = 1 << 20;
  return facts;
}

region of_memory(const char* memory) {
  region facts = mlx5_region();
  facts.memory = memory;
  return facts;
}

/// As a kernel before the present series shows an ODP region.
region older_odp(counters counts) {
  region facts = mlx5_region();
  facts.odp = "explicit";
  facts.counts = std::move(counts);
  return facts;
}

/// Counts that are not given are zero, and a page that is mapped now was mapped just once.
region odp(counters counts, const char* p2p = "on") {
  for (const std::string gauge : {"peer_pages", "ram_pages"}) {
    counts.try_emplace(gauge + "_mapped", counts[gauge]);
  }
  region facts = older_odp(std::move(counts));
  facts.memory = "odp";
  facts.p2p = p2p;
  return facts;
}

judged_region last_of(std::initializer_list<region> samples) {
  judge verdict_on;
  judged_region last;
  for (const region& facts : samples) last = verdict_on({facts}).at(0);
  return last;
}

/// "VERDICT REASON..." after these samples of one region.
std::string said(std::initializer_list<region> samples) {
  const judged_region last = last_of(samples);
  std::string text(to_string(last.result));
  for (const reason each : last.reasons) text.append(" ").append(describe(each).name);
  return text;
}

TEST(Kind, DecidesWithoutCounts) {
  EXPECT_EQ(said({of_memory("pinned")}), "ram pinned");
  EXPECT_EQ(said({of_memory("dmabuf")}), "unknown dmabuf");
  EXPECT_EQ(said({of_memory("device")}), "unknown device_memory");
  EXPECT_EQ(said({odp({{"ram_pages", 512}}, "hugetlb")}), "ram hugetlb");
  EXPECT_EQ(said({odp({}, "unsupported")}), "ram unsupported");
}

TEST(OtherKernels, ARegionThatIsNotOdpMayBeADmaBuf) {
  region facts = mlx5_region();
  EXPECT_EQ(said({facts}), "unknown not_odp");
  facts.on_mlx5 = false;
  EXPECT_EQ(said({facts}), "unknown other_driver");
}

TEST(OtherKernels, WithoutTheSeriesOdpIsInRam) {
  EXPECT_EQ(said({older_odp({{"page_faults", 3}})}), "ram no_series");
}

TEST(OtherKernels, PeerPagesAloneProveNothing) {
  EXPECT_EQ(said({older_odp({{"peer_pages", 0}})}), "unknown few_counts");
  EXPECT_EQ(said({older_odp({{"peer_pages", 9}})}), "unknown few_counts");
}

TEST(OtherKernels, NewWordsAreNotGuessedAt) {
  EXPECT_EQ(said({odp({{"ram_pages", 4}, {"migrated_phase_of_moon", 4}})}), "ram other_migration");
  EXPECT_EQ(said({odp({{"ram_pages", 4}}, "sometimes")}), "unknown few_counts");
}

TEST(Counts, WhatIsMappedGivesTheVerdict) {
  EXPECT_EQ(said({odp({})}), "unknown nothing_mapped");
  EXPECT_EQ(said({odp({{"peer_pages", 8}})}), "direct on_peer");
  EXPECT_EQ(said({odp({{"ram_pages", 8}})}), "ram in_ram");
  EXPECT_EQ(said({odp({{"peer_pages", 8}, {"ram_pages", 1}})}), "partly in_ram");
}

TEST(Counts, EachCauseOfMigrationHasItsReason) {
  for (const auto& [counter, expected] : {std::pair{"migrated_no_alias", "ram no_alias"},
                                          {"migrated_no_route", "ram no_route"},
                                          {"migrated_outside_window", "ram outside_window"},
                                          {"migrated_shared", "ram shared_with_child"},
                                          {"migrated_userfaultfd", "ram userfaultfd"}}) {
    EXPECT_EQ(said({odp({{"ram_pages", 8}, {counter, 8}})}), expected);
  }
}

TEST(Counts, ReasonsGoByWeight) {
  EXPECT_EQ(said({odp({{"ram_pages", 10}, {"migrated_no_alias", 1}, {"migrated_shared", 9}})}),
            "ram shared_with_child no_alias");
  EXPECT_EQ(said({odp({{"ram_pages", 100}, {"migrated_shared", 1}})}),
            "ram in_ram shared_with_child");
}

TEST(NotOptedIn, ComesSecondWhereAskingWouldChangeNothing) {
  EXPECT_EQ(said({odp({}, "off")}), "ram not_opted_in");
  EXPECT_EQ(said({odp({{"ram_pages", 8}, {"migrated_not_enabled", 8}}, "off")}),
            "ram not_opted_in");
  EXPECT_EQ(said({odp({{"ram_pages", 8}}, "off")}), "ram in_ram not_opted_in");
}

region recovered() {
  return odp({{"peer_pages", 8}, {"ram_pages_mapped", 8}, {"migrated_shared", 8}});
}

/// The same region, after its pages have been mapped in RAM once more.
region back_in_ram(std::uint64_t migrated) {
  return odp({{"ram_pages", 8},
              {"ram_pages_mapped", 16},
              {"peer_pages_mapped", 8},
              {"migrated_shared", migrated}});
}

TEST(History, ARegionThatOnceMigratedCanBeDirect) {
  EXPECT_EQ(said({recovered(), recovered()}), "direct on_peer");
  EXPECT_EQ(last_of({recovered()}).note,
            "8 pages migrated earlier (shared_with_child); none is mapped in RAM now");
}

TEST(History, ARegionThatWasDirectCanBeInRam) {
  EXPECT_EQ(said({odp({{"peer_pages", 8}}), odp({{"ram_pages", 8}, {"peer_pages_mapped", 8}})}),
            "ram in_ram");
}

TEST(History, AnOldMigrationIsNotBlamedOnceTheRegionWasSeenDirect) {
  EXPECT_EQ(said({recovered(), back_in_ram(8)}), "ram in_ram");
  EXPECT_EQ(said({recovered(), back_in_ram(8), back_in_ram(8)}), "ram in_ram");
  EXPECT_EQ(said({recovered(), back_in_ram(16), back_in_ram(16)}), "ram shared_with_child");
}

TEST(History, OneSampleAdmitsWhatItCannotTell) {
  EXPECT_TRUE(contains(last_of({back_in_ram(8)}).note, "cannot show whether"));
  EXPECT_EQ(last_of({back_in_ram(16)}).note, "");
}

TEST(History, PagesThatTheGpuKeepsTakingBackAreNotDirect) {
  const auto between_faults = [](std::uint64_t migrated) {
    return odp(
        {{"peer_pages", 8}, {"ram_pages_mapped", migrated}, {"migrated_no_alias", migrated}});
  };
  EXPECT_TRUE(needs_second_sample(last_of({between_faults(8)})));
  EXPECT_FALSE(needs_second_sample(last_of({odp({{"peer_pages", 8}})})));
  EXPECT_EQ(said({between_faults(8), between_faults(16)}), "partly no_alias");
  EXPECT_EQ(said({between_faults(8), between_faults(16), between_faults(16)}), "direct on_peer");
  EXPECT_EQ(said({odp({{"ram_pages_mapped", 8}, {"migrated_no_route", 8}})}), "ram no_route");
}

TEST(History, ARecentCauseOutweighsAnOldOne) {
  const auto with = [](std::uint64_t shared) {
    return odp({{"ram_pages", 8}, {"migrated_no_alias", 900}, {"migrated_shared", shared}});
  };
  EXPECT_EQ(said({with(0), with(1)}), "ram shared_with_child no_alias");
}

TEST(History, BelongsToOneRegion) {
  region other = back_in_ram(8);
  other.nic = "mlx5_1";
  EXPECT_EQ(said({recovered(), other}), "ram shared_with_child");
}

TEST(Report, JsonHasNullForWhatTheKernelDoesNotSay) {
  region pinned = of_memory("pinned");
  pinned.pid.reset();
  const auto document = nlohmann::json::parse(to_json(judge()({recovered(), pinned})));
  EXPECT_EQ(document.at("version"), 1);
  const auto& first = document.at("regions").at(0);
  EXPECT_EQ(first.at("pid"), 42);
  EXPECT_EQ(first.at("nic"), "mlx5_0");
  EXPECT_EQ(first.at("verdict"), "direct");
  EXPECT_EQ(first.at("peer_pages"), 8);
  EXPECT_EQ(first.at("ram_pages"), 0);
  EXPECT_EQ(first.at("migrated").dump(), R"({"shared_with_child":8})");
  for (const char* key : {"pid", "peer_pages", "ram_pages", "migrated"}) {
    EXPECT_TRUE(document.at("regions").at(1).at(key).is_null()) << key;
  }
  EXPECT_EQ(to_json({}), "{\"version\":1,\"regions\":[]}\n");
}

TEST(Report, TextGivesEachRemedyOnce) {
  const std::string text = to_text(judge()({back_in_ram(16), back_in_ram(16)}));
  EXPECT_TRUE(contains(text, "MADV_DONTFORK"));
  EXPECT_FALSE(contains(after(text, "MADV_DONTFORK"), "MADV_DONTFORK"));
}

TEST(Report, AProcessNameStaysText) {
  region facts = of_memory("pinned");
  facts.process = "\033[2J\n\"\xc2\x9b\xff";
  const auto judged = judge()({facts});
  EXPECT_TRUE(contains(to_text(judged), "?[2J?\"???"));
  EXPECT_EQ(nlohmann::json::parse(to_json(judged)).at("regions").at(0).at("process"),
            "\033[2J\n\"\u009b\ufffd");
}

}  // namespace
}  // namespace hmm_p2p::status
