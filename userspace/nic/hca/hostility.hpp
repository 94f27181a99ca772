// SPDX-License-Identifier: GPL-2.0
// The dice behind --hostile. Each behaviour is known by its counter and has dice of its own, so its
// nth choice depends on the seed alone, however the guest's threads interleave.
#pragma once

#include <map>
#include <optional>
#include <random>

#include "base/counters.hpp"
#include "device/clock.hpp"

namespace mlx5_model {

class Hostility {
 public:
  Hostility(std::optional<u64> seed, Counters& counters) : seed_(seed), counters_(counters) {}

  [[nodiscard]] bool is_on() const { return seed_.has_value(); }
  // True one time in `odds`, which is counted. Never true on a kind card.
  [[nodiscard]] bool chooses(Counter behaviour, u64 odds);
  [[nodiscard]] u64 below(Counter behaviour, u64 limit);
  // Mostly under half a millisecond, and now and then up to kLongestDelay.
  [[nodiscard]] Duration delay(Counter behaviour);

  static constexpr Duration kLongestDelay = std::chrono::milliseconds(50);

 private:
  std::optional<u64> seed_;
  Counters& counters_;
  std::map<Counter, std::mt19937_64> dice_;
};

}  // namespace mlx5_model
