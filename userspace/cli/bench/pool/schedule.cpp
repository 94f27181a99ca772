// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/schedule.hpp"

#include <algorithm>
#include <random>

namespace hmm_p2p::bench::pool {
namespace {

constexpr std::uint64_t reserved_times_vram = 4;

/// Requests that arrive in waves. Each wave rises to the peak, stays a little, and ebbs.
class traffic {
 public:
  traffic(std::uint64_t vram_blocks, std::uint64_t peak_blocks, std::uint32_t seed)
      : longest_(std::clamp<std::uint64_t>(vram_blocks / 16, 4, 512)),
        requests_((reserved_times_vram * vram_blocks + longest_ - 1) / longest_),
        made_{requests_.size() * longest_, peak_blocks},
        random_(seed) {}

  [[nodiscard]] schedule in_waves(int waves) && {
    constexpr int steps_at_the_peak = 3;
    const std::uint64_t arrivals = made_.peak_blocks / 8;
    for (int wave = 0; wave < waves; ++wave) {
      while (live_ < made_.peak_blocks) step(arrivals);
      for (int i = 0; i < steps_at_the_peak; ++i) step(arrivals);
      while (live_ > made_.peak_blocks / 8) step(0);
    }
    while (live_ > 0) step(0);
    return std::move(made_);
  }

 private:
  /// Unused while it has no blocks.
  struct request {
    std::uint64_t blocks = 0;
    std::uint64_t answer_left = 0;
    std::uint64_t idle_steps = 0;
    bool has_another_turn = false;
  };

  /// From 1 to `most`. The standard's distributions differ between libraries.
  std::uint64_t roll(std::uint64_t most) { return 1 + random_() % most; }

  /// Most users answer soon, and a few keep their blocks for long.
  std::uint64_t roll_idle_steps() { return roll(8) + (roll(4) == 1 ? roll(16) : 0); }

  void add(action what, const request& owner, std::uint64_t index) {
    const auto place = static_cast<std::uint64_t>(&owner - requests_.data());
    made_.events.push_back({what, static_cast<block_id>(place * longest_ + index)});
  }

  /// A request is cut short where the pool is at its peak.
  void grow(request& owner, std::uint64_t blocks, action write) {
    for (; blocks > 0 && live_ < made_.peak_blocks; --blocks, ++owner.blocks, ++live_) {
      add(action::back, owner, owner.blocks);
      add(write, owner, owner.blocks);
    }
  }

  void end(request& owner) {
    for (std::uint64_t i = 0; i < owner.blocks; ++i) {
      add(action::peer_read, owner, i);
      if (i > 0) add(action::free, owner, i - 1);
    }
    add(action::free, owner, owner.blocks - 1);
    live_ -= owner.blocks;
    owner = {};
  }

  void advance(request& owner) {
    if (owner.answer_left > 0) {
      const std::uint64_t blocks = std::min(owner.answer_left, (longest_ + 31) / 32);
      grow(owner, blocks, action::gpu_write);
      owner.answer_left -= blocks;
    } else if (owner.idle_steps > 0) {
      --owner.idle_steps;
    } else if (owner.has_another_turn) {
      for (std::uint64_t i = 0; i < owner.blocks; ++i) add(action::gpu_read, owner, i);
      owner.has_another_turn = false;
      owner.idle_steps = roll(4);
    } else {
      end(owner);
    }
  }

  void step(std::uint64_t arriving_blocks) {
    for (request& each : requests_) {
      if (each.blocks > 0) advance(each);
    }
    const std::uint64_t wanted = std::min(live_ + arriving_blocks, made_.peak_blocks);
    for (request& each : requests_) {
      if (each.blocks > 0 || live_ >= wanted) continue;
      each = {0, roll(longest_ / 4), roll_idle_steps(), roll(4) == 1};
      grow(each, roll(longest_ * 3 / 4), action::peer_write);
    }
    made_.events.push_back({action::end_step});
  }

  std::uint64_t longest_;  ///< request, in blocks
  std::vector<request> requests_;
  schedule made_;
  std::mt19937_64 random_;
  std::uint64_t live_ = 0;
};

/// Every block is backed once and stays, and is sent once in each direction.
schedule dense_schedule(std::uint64_t blocks) {
  schedule made{blocks, blocks};
  const auto to_each_block = [&](std::initializer_list<action> actions) {
    for (block_id block = 0; block < blocks; ++block) {
      for (const action what : actions) made.events.push_back({what, block});
    }
    made.events.push_back({action::end_step});
  };
  to_each_block({action::back});
  to_each_block({action::peer_write});
  to_each_block({action::gpu_write, action::peer_read});
  return made;
}

}  // namespace

schedule make_schedule(workload work, std::uint64_t vram_blocks, std::uint32_t seed) {
  switch (work) {
    case workload::elastic:
      return traffic(vram_blocks, vram_blocks / 2, seed).in_waves(2);
    case workload::oversubscribed:
      return traffic(vram_blocks, vram_blocks * 5 / 4, seed).in_waves(1);
    case workload::dense:
      break;
  }
  return dense_schedule(vram_blocks * 3 / 4);
}

}  // namespace hmm_p2p::bench::pool
