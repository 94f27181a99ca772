// SPDX-License-Identifier: GPL-2.0
#include <set>

#include "hca/ifc.hpp"
#include "hca/qp_context.hpp"
#include "tests/connection.hpp"
#include "tests/fault_event.hpp"

namespace mlx5_model::test {
namespace {

constexpr int kEnoughTries = 64;

Settings hostile(u64 seed = 1, FaultScheme scheme = FaultScheme::transport) {
  Settings settings;
  settings.hostile_seed = seed;
  settings.fault_scheme = scheme;
  return settings;
}

// Has the target fault once on all its pages, and returns the events.
std::vector<FaultEvent> fault_and_mend(Connection& c) {
  c.driver.set_present(c.target, 0);
  EXPECT_EQ(c.write(c.target.all, c.source.all), kPending);
  EXPECT_EQ(c.wait(Hostility::kLongestDelay), kPending);
  std::vector<FaultEvent> events;
  while (const auto event = c.driver.next_event()) events.push_back({*event});
  c.driver.set_present(c.target, ~u64{0});
  c.driver.resume(events.at(0).token());
  EXPECT_EQ(c.wait(1ms), kSuccess);
  return events;
}

std::vector<Entry> history(const Settings& settings) {
  Connection c({}, settings);
  std::vector<Entry> all;
  for (int i = 0; i < 16; ++i) {
    for (const FaultEvent& event : fault_and_mend(c)) all.push_back(event.bytes);
  }
  return all;
}

TEST(Hostile, RepeatsItselfForOneSeed) {
  EXPECT_EQ(history(hostile(5, FaultScheme::memory)), history(hostile(5, FaultScheme::memory)));
  EXPECT_NE(history(hostile(5, FaultScheme::memory)), history(hostile(6, FaultScheme::memory)));
}

TEST(Hostile, AKindCardDoesNoneOfIt) {
  Connection c;
  for (int i = 0; i < 16; ++i) EXPECT_EQ(fault_and_mend(c).size(), 1);
  for (auto i = static_cast<unsigned>(Counter::slow_umrs); i < kCounterNames.size(); ++i) {
    EXPECT_EQ(c.driver.count(static_cast<Counter>(i)), 0) << kCounterNames[i];
  }
}

TEST(Hostile, UsesTheOldEntriesUntilASlowUmrCompletes) {
  Connection c({}, hostile());
  for (int i = 0; i < kEnoughTries; ++i) {
    ASSERT_EQ(c.driver.set_present(c.target, 0b1111), kSuccess);
    c.driver.post_entries(c.target.all.key, 0, {0});
    if (c.driver.poll_umr()) continue;

    EXPECT_EQ(c.write(c.target.all, c.source.all), kSuccess);
    c.driver.run(Hostility::kLongestDelay);
    EXPECT_TRUE(c.driver.poll_umr());
    EXPECT_EQ(c.write(c.target.all, c.source.all), kPending);
    EXPECT_GT(c.driver.count(Counter::slow_umrs), 0);
    return;
  }
  FAIL() << "no UMR was slow";
}

TEST(Hostile, TransportFaultsComeWithoutALengthOrTwice) {
  Connection c({}, hostile());
  u64 sizeless = 0;
  u64 repeated = 0;
  for (int i = 0; i < kEnoughTries; ++i) {
    const std::vector<FaultEvent> events = fault_and_mend(c);
    sizeless += events.front().field(44, 4) == 0 ? 1 : 0;
    repeated += events.size() - 1;
    EXPECT_EQ(events.front().token(), events.back().token());
  }
  EXPECT_GT(sizeless, 0);
  EXPECT_GT(repeated, 0);
  EXPECT_EQ(c.driver.count(Counter::sizeless_faults), sizeless);
  EXPECT_EQ(c.driver.count(Counter::repeated_faults), repeated);
}

TEST(Hostile, AFaultMayComeLate) {
  for (u64 seed = 0; seed < kEnoughTries; ++seed) {
    Connection c({}, hostile(seed));
    c.driver.set_present(c.source, 0);
    ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
    if (c.driver.count(Counter::late_faults) == 0) continue;
    EXPECT_FALSE(c.driver.next_event());
    c.driver.run(Hostility::kLongestDelay);
    EXPECT_EQ(next_fault(c.driver).subtype(), FaultEvent::wqe);
    return;
  }
  FAIL() << "no fault was late";
}

TEST(Hostile, MemoryFaultsHaveRandomWindowsAndDemandOnlyTheMessage) {
  Connection c({}, hostile(1, FaultScheme::memory));
  std::set<u64> befores;
  for (int i = 0; i < kEnoughTries; ++i) {
    const std::vector<FaultEvent> events = fault_and_mend(c);
    EXPECT_EQ(events.front().field(52, 8), c.target.all.address);
    EXPECT_EQ(events.back().field(32, 1), 0x80);
    for (const FaultEvent& event : events) {
      befores.insert(event.field(36, 2));
      EXPECT_LE(event.field(52, 8) + event.field(44, 4), c.target.all.address + c.target.all.size);
    }
  }
  EXPECT_GT(befores.size(), 8);
  EXPECT_GT(c.driver.count(Counter::extra_fault_events), 0);
}

TEST(Hostile, DropsAPacketWhoseSecondPageIsAbsent) {
  Connection c({}, hostile());
  c.driver.set_present(c.target, 0b0011);
  ASSERT_EQ(c.write(c.target.at(100, 0), c.source.at(0, 9000)), kPending);
  c.driver.run(Hostility::kLongestDelay);
  EXPECT_EQ(next_fault(c.driver).committed(), 4096);
  EXPECT_TRUE(is_zero(c.target.memory.subspan(100 + 4096)));
  EXPECT_GT(c.driver.count(Counter::dropped_packets), 0);
}

TEST(Hostile, RnrTimersAreInfiniBands) {
  EXPECT_EQ(rnr_delay(1), 10us);
  EXPECT_EQ(rnr_delay(3), 30us);
  EXPECT_EQ(rnr_delay(12), 640us);
  EXPECT_EQ(rnr_delay(31), 491520us);
  EXPECT_EQ(rnr_delay(0), 655360us);
}

TEST(Hostile, AFaultUsesUpTheRnrBudget) {
  Connection c({.rnr_retry = 2, .rnr_timer = 14}, hostile());
  c.driver.set_present(c.target, 0);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
  EXPECT_EQ(c.wait(2559us), kPending);
  EXPECT_EQ(c.wait(1us), kRnrRetriesExceeded);
  EXPECT_EQ(c.driver.count(Counter::rnr_naks), 3);
}

TEST(Hostile, AResumeDoesNotCutTheRnrTimerShort) {
  Connection c({.rnr_timer = 0}, hostile());
  c.driver.set_present(c.target, 0);
  ASSERT_EQ(c.write(c.target.all, c.source.all), kPending);
  c.driver.run(Hostility::kLongestDelay);
  c.driver.set_present(c.target, 0b1111);
  c.driver.resume(next_fault(c.driver).token());
  EXPECT_EQ(c.wait(500ms), kPending);
  EXPECT_EQ(c.wait(200ms), kSuccess);
}

TEST(Hostile, RefusesAtsOnAnIndirectKey) {
  for (const bool is_hostile : {false, true}) {
    Driver driver(is_hostile ? hostile() : Settings{});
    static_cast<void>(driver.create_key({.mode = 3, .ats = true}));
    EXPECT_EQ(driver.count(Counter::rejected_commands), is_hostile);
  }
}

TEST(Hostile, RefusesAMisalignedUmr) {
  Connection c({}, hostile(), 16);
  EXPECT_EQ(c.driver.set_entries(c.target.all.key, 8, {0}), kSuccess);
  EXPECT_EQ(c.driver.set_entries(c.target.all.key, 2, {0}), kLocalOperation);
}

// A write to the peer that has completed, and has not landed.
struct WriteInFlight : Connection {
  explicit WriteInFlight(const Settings& settings = hostile())
      : Connection({}, settings),
        peer{0, driver.create_key({.size = kPageSize, .entries = {kPeerBar | kPresent}}), 64} {
    for (int i = 0; i < kEnoughTries && driver.count(Counter::queued_peer_writes) == 0; ++i) {
      std::ranges::fill(vram(), 0);
      EXPECT_EQ(write(peer, source.at(0, 64)), kSuccess);
    }
    EXPECT_TRUE(is_zero(vram()));
  }

  [[nodiscard]] Bytes vram() const { return driver.peer().bytes().first(64); }
  [[nodiscard]] bool has_landed() const { return same(vram(), source.memory.first(64)); }

  Segment peer;
};

TEST(PeerWrites, LandBeforeAUmrCompletes) {
  WriteInFlight c;
  ASSERT_EQ(c.driver.set_entries(c.peer.key, 0, {0}), kSuccess);
  EXPECT_TRUE(c.has_landed());
}

TEST(PeerWrites, LandBeforeAKeyIsDestroyed) {
  WriteInFlight c;
  c.driver.execute_on(MLX5_CMD_OP_DESTROY_MKEY, c.peer.key >> 8);
  EXPECT_TRUE(c.has_landed());
}

TEST(PeerWrites, LandBeforeTheCardReadsThere) {
  WriteInFlight c;
  ASSERT_EQ(c.read(c.target.at(0, 64), c.peer), kSuccess);
  EXPECT_TRUE(same(c.target.memory.first(64), c.source.memory.first(64)));
}

TEST(PeerWrites, LandOnAFlush) {
  WriteInFlight c;
  EXPECT_EQ(c.driver.read_register(Register::queues_writes), 1);
  static_cast<void>(c.driver.read_register(Register::land_writes));
  EXPECT_TRUE(c.has_landed());
}

TEST(PeerWrites, LandInOrderAndInTheEnd) {
  WriteInFlight c;
  for (u32 offset = 1; offset < 16; ++offset) {
    ASSERT_EQ(c.write(c.peer, c.source.at(offset, 64)), kSuccess);
  }
  EXPECT_TRUE(is_zero(c.vram()));
  c.driver.run(PeerWrites::kLongestFlight);
  EXPECT_TRUE(same(c.vram(), c.source.memory.subspan(15, 64)));
}

TEST(PeerWrites, OutliveTheUmrIfTheFenceIsBroken) {
  Settings settings;
  settings.breaks_fence = true;
  WriteInFlight c(settings);
  ASSERT_EQ(c.driver.set_entries(c.peer.key, 0, {0}), kSuccess);
  EXPECT_FALSE(c.has_landed());
  c.driver.run(PeerWrites::kLongestFlight);
  EXPECT_TRUE(c.has_landed());
}

TEST(PeerWrites, AnAtomicOverwritesWhatTheGpuStoresMeanwhile) {
  WriteInFlight c;
  const auto add = Wqe(Opcode::fetch_add).remote(c.peer).operands(1).data(c.target.at(0, 8));
  for (int i = 0; i < kEnoughTries; ++i) {
    static_cast<void>(c.driver.read_register(Register::land_writes));
    std::ranges::fill(c.vram(), 0);
    ASSERT_EQ(c.post(add), kSuccess);
    if (c.vram()[0] == 1) continue;
    c.vram()[0] += 10;
    static_cast<void>(c.driver.read_register(Register::land_writes));
    EXPECT_EQ(c.vram()[0], 1);
    EXPECT_GT(c.driver.count(Counter::split_atomics), 0);
    return;
  }
  FAIL() << "every atomic landed at once";
}

}  // namespace
}  // namespace mlx5_model::test
