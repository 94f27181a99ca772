// SPDX-License-Identifier: GPL-2.0
// What is left of a probe when one of its steps cannot be set up.
#include "doctor/sources/probe.hpp"

#include <hmm_p2p/error.hpp>

#include "doctor/sources/input.hpp"
#include "samples.hpp"

#include <gtest/gtest.h>

namespace hmm_p2p::doctor {
namespace {

transfer stays_in_place() { return {outcome::in_place, "seen"}; }
transfer loses_bytes() { return {outcome::wrong_bytes, "lost"}; }
transfer lacks_memory() { throw_errno("register a region", ENOMEM); }

/// By way of a snapshot, which has to keep all of it.
machine after_steps(const probe_steps& steps) {
  machine facts = healthy_machine();
  facts.pairs[0].probes = {run_steps(probe_memory::odp, false, steps)};
  return parse_input(snapshot_of(facts));
}

TEST(ProbeSteps, ARaceThatCannotBeSetUpLeavesThePairDirect) {
  const machine facts = after_steps({stays_in_place, stays_in_place, lacks_memory});
  EXPECT_EQ(first_pair(facts).result, verdict::direct);
  EXPECT_HAS(first_pair(facts).reason, "race against migration did not run");
  EXPECT_HAS(evidence_on(facts, "fence"), "not run: cannot register a region");
}

TEST(ProbeSteps, AReadThatCannotBeSetUpDoesNotHideALostWrite) {
  const pair_report pair = first_pair(after_steps({loses_bytes, lacks_memory, stays_in_place}));
  EXPECT_EQ(pair.result, verdict::broken);
  EXPECT_EQ(pair.reason, "NIC writes to the GPU fail");
}

TEST(ProbeSteps, OneDirectionAloneIsNotDirect) {
  EXPECT_EQ(first_pair(after_steps({stays_in_place, lacks_memory, stays_in_place})).result,
            verdict::unknown);
  EXPECT_EQ(first_pair(after_steps({lacks_memory, stays_in_place, stays_in_place})).result,
            verdict::unknown);
}

}  // namespace
}  // namespace hmm_p2p::doctor
