// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/trial.hpp"

#include <hmm_p2p/pattern.hpp>

#include <gtest/gtest.h>

#include <map>
#include <utility>

namespace hmm_p2p::bench::pool {
namespace {

struct replay {
  std::size_t peak = 0;
  std::size_t least_after_peak = SIZE_MAX;  ///< before the last block is backed
  std::size_t reused = 0;
  std::size_t unchecked_gpu_writes = 0;
  std::size_t live_at_the_end = 0;
};

/// Fails the test if a block is used while it is not live, or read before it is written.
replay play_on_paper(const schedule& planned) {
  replay seen;
  std::map<block_id, action> last_actions;  // of the live blocks
  std::set<block_id> used;
  for (const auto& [what, block] : planned.events) {
    if (what == action::end_step) continue;
    EXPECT_LT(block, planned.reserved_blocks);
    EXPECT_EQ(last_actions.contains(block), what != action::back);
    const action last = std::exchange(last_actions[block], what);
    if (what == action::back) {
      if (seen.peak == planned.peak_blocks) {
        seen.least_after_peak = std::min(seen.least_after_peak, last_actions.size());
      }
      seen.peak = std::max(seen.peak, last_actions.size());
      if (!used.insert(block).second) ++seen.reused;
    } else if (what == action::peer_read || what == action::gpu_read) {
      EXPECT_NE(last, action::back);
    } else if (last == action::gpu_write) {
      ++seen.unchecked_gpu_writes;
    }
    if (what == action::free) last_actions.erase(block);
  }
  seen.live_at_the_end = last_actions.size();
  return seen;
}

class schedules : public testing::TestWithParam<std::uint64_t> {
 protected:
  static constexpr std::uint32_t seeds = 5;
  const std::uint64_t vram = GetParam();
};

TEST_P(schedules, an_elastic_pool_reserves_more_than_vram_and_ebbs_and_reuses_its_blocks) {
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    const schedule planned = make_schedule(workload::elastic, vram, seed);
    const replay seen = play_on_paper(planned);
    EXPECT_GE(planned.reserved_blocks, 4 * vram);
    EXPECT_EQ(seen.peak, planned.peak_blocks);
    EXPECT_LT(seen.peak, vram);
    EXPECT_LE(seen.least_after_peak, seen.peak / 4);
    EXPECT_GT(seen.reused, 0U);
    EXPECT_EQ(seen.unchecked_gpu_writes, 0U);
    EXPECT_EQ(seen.live_at_the_end, 0U);
  }
}

TEST_P(schedules, an_oversubscribed_pool_outgrows_vram) {
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    const schedule planned = make_schedule(workload::oversubscribed, vram, seed);
    const replay seen = play_on_paper(planned);
    EXPECT_EQ(seen.peak, planned.peak_blocks);
    EXPECT_GT(seen.peak, vram);
    EXPECT_EQ(seen.unchecked_gpu_writes, 0U);
  }
}

TEST_P(schedules, a_dense_pool_backs_all_that_it_reserves_and_frees_nothing) {
  const schedule planned = make_schedule(workload::dense, vram, 1);
  const replay seen = play_on_paper(planned);
  EXPECT_EQ(seen.live_at_the_end, planned.reserved_blocks);
  EXPECT_LT(seen.peak, vram);
  EXPECT_EQ(seen.reused, 0U);
}

INSTANTIATE_TEST_SUITE_P(blocks_in_vram, schedules,
                         testing::Values(fewest_vram_blocks, 111, 512, 9001));

TEST(pool_schedule, depends_on_the_seed_alone) {
  const auto events = [](std::uint32_t seed) {
    return make_schedule(workload::elastic, 512, seed).events;
  };
  EXPECT_TRUE(events(7) == events(7));
  EXPECT_FALSE(events(7) == events(8));
}

TEST(pool_settings, scale_with_the_free_vram) {
  const settings fitted = fit({}, 80 * kib * mib + 12345);
  EXPECT_EQ(fitted.vram_bytes, 80 * kib * mib);
  EXPECT_EQ(fitted.slab_bytes, 2560 * mib);
  EXPECT_EQ(fit({.vram_bytes = 65 * mib}, kib * mib).slab_bytes, 2 * mib);
}

TEST(pool_settings, that_do_not_go_together_are_refused) {
  for (const settings& wanted : {settings{.vram_bytes = 2 * kib * mib},
                                 {.vram_bytes = 62 * mib},
                                 {.block_bytes = 5000},
                                 {.slab_bytes = 3 * mib},
                                 {.vram_bytes = 64 * mib, .slab_bytes = 66 * mib}}) {
    EXPECT_THROW((void)fit(wanted, kib * mib), std::invalid_argument);
  }
  EXPECT_THROW((void)fit({.block_bytes = 64 * kib}, 80 * kib * mib), std::invalid_argument);
}

TEST(pool_check, counts_each_wrong_byte) {
  std::vector<std::byte> block(4096);
  fill_pattern(block, 5);
  EXPECT_EQ(count_wrong_bytes(block, 5), 0U);
  EXPECT_GT(count_wrong_bytes(block, 6), 4000U);
  for (const std::size_t at : {0, 7, 2049, 4095}) block.at(at) ^= std::byte{0x80};
  EXPECT_EQ(count_wrong_bytes(block, 5), 4U);
}

}  // namespace
}  // namespace hmm_p2p::bench::pool
