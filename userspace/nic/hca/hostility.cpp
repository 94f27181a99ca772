// SPDX-License-Identifier: GPL-2.0
#include "hca/hostility.hpp"

namespace mlx5_model {

bool Hostility::chooses(Counter behaviour, u64 odds) {
  if (!is_on() || below(behaviour, odds) != 0) return false;
  ++counters_[behaviour];
  return true;
}

u64 Hostility::below(Counter behaviour, u64 limit) {
  auto die = dice_.find(behaviour);
  if (die == dice_.end()) {
    const u64 seed = seed_.value_or(0);
    std::seed_seq sequence{seed, seed >> 32, static_cast<u64>(behaviour)};
    die = dice_.emplace(behaviour, sequence).first;
  }
  return die->second() % limit;
}

Duration Hostility::delay(Counter behaviour) {
  using namespace std::chrono_literals;
  const u64 roll = below(behaviour, 256);
  const Duration longest = roll == 0 ? kLongestDelay : roll < 16 ? 4ms : Duration(400us);
  return Duration(1 + below(behaviour, longest.count()));
}

}  // namespace mlx5_model
