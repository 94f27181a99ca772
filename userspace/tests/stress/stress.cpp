// SPDX-License-Identifier: GPL-2.0
// The main thread drives the NIC. Each racer has a thread and a quota, and all are held to the same
// share of their quotas, so that they race from the first operation to the last.
#include "stress.hpp"

#include <hmm_p2p/odp_p2p_switch.hpp>

#include "calm.hpp"
#include "churn.hpp"
#include "movers.hpp"
#include "support/lab.hpp"
#include "support/system.hpp"
#include "support/traffic.hpp"
#include "support/worker.hpp"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <deque>

namespace hmm_p2p::test {
namespace {

using clock = std::chrono::steady_clock;

constexpr std::size_t small_arena_size = std::size_t{576} << 10;
constexpr std::size_t small_arena_cells = 64;
constexpr std::size_t huge_arena_cells = 16;
constexpr std::uint64_t migrations_per_fork = 250;
constexpr std::uint64_t migrations_per_teardown = 200;
constexpr std::uint64_t migrations_per_ballast_move = 200;
constexpr std::uint64_t cpu_share_of_migrations = 4;
constexpr std::uint64_t operations_per_registration = 5000;
constexpr std::uint64_t rounds_per_calm_check = 4;
constexpr std::uint64_t lead_in_operations = 1000;
constexpr auto pause = std::chrono::milliseconds(4);
constexpr auto progress_interval = std::chrono::seconds(10);

class race {
 public:
  explicit race(const stress_goals& goals) : goals_(goals) {}

  void run(gpu& large, gpu& small, const nic_model& model);
  void print_figures(std::FILE* out) const;
  [[nodiscard]] std::uint64_t evicted_when_full() const { return evicted_when_full_; }

 private:
  struct tally {
    std::uint64_t quota;
    std::atomic<std::uint64_t> done = 0;
  };

  [[nodiscard]] double share(std::uint64_t operations) const {
    return static_cast<double>(operations) / static_cast<double>(goals_.operations);
  }
  [[nodiscard]] static double share(const tally& racer) {
    return static_cast<double>(racer.done) / static_cast<double>(racer.quota);
  }
  [[nodiscard]] std::uint64_t per(std::uint64_t migrations) const {
    return (goals_.migrations + migrations - 1) / migrations;
  }
  [[nodiscard]] double slowest_mover() const {
    return std::min(share(gpu_moves_), share(cpu_moves_));
  }
  [[nodiscard]] bool is_over() const {
    return share(operations_) >= 1 && slowest_mover() >= 1 && unmaps_.done > 0 &&
           deregistrations_.done > 0 && forks_.done >= 2;
  }

  /// A thread's step, which waits while `racer` is ahead of the traffic.
  std::function<void()> paced(tally& racer, std::function<bool()> attempt);
  /// `calm` may be null.
  void drive(std::deque<traffic>& loads, calm_traffic* calm, std::span<worker> racers,
             dice& choices);

  stress_goals goals_;
  clock::time_point start_ = clock::now();
  std::atomic<std::uint64_t> operations_ = 0;
  std::uint64_t evicted_when_full_ = 0;
  std::uint64_t calm_checks_ = 0;
  tally cpu_moves_{per(cpu_share_of_migrations)};
  tally gpu_moves_{std::max<std::uint64_t>(1, goals_.migrations - cpu_moves_.quota)};
  /// The first child, and every second one, lives for a while. The others exit at once.
  tally forks_{std::max<std::uint64_t>(2, per(migrations_per_fork))};
  tally unmaps_{per(migrations_per_teardown)};
  tally deregistrations_{per(migrations_per_teardown)};
  tally ballast_moves_{per(migrations_per_ballast_move)};
};

std::function<void()> race::paced(tally& racer, std::function<bool()> attempt) {
  return [this, &racer, attempt = std::move(attempt)] {
    if (share(racer) >= share(operations_ + lead_in_operations)) {
      std::this_thread::sleep_for(racer.quota < goals_.migrations / 100 ? 10 * pause : pause);
    } else if (attempt()) {
      ++racer.done;
    }
  };
}

void race::drive(std::deque<traffic>& loads, calm_traffic* calm, std::span<worker> racers,
                 dice& choices) {
  auto next_report = clock::now() + progress_interval;
  std::uint64_t registrations = 0;
  std::vector<traffic*> all;
  all.reserve(loads.size() + 1);
  for (traffic& load : loads) all.push_back(&load);
  if (calm != nullptr) all.push_back(&calm->load());
  while (!is_over() && std::ranges::none_of(racers, &worker::failed)) {
    if (clock::now() > next_report) {
      next_report += progress_interval;
      print_figures(stderr);
      std::fputc('\n', stderr);
    }
    if (share(operations_) > slowest_mover() + share(lead_in_operations)) {
      std::this_thread::sleep_for(pause);
      continue;
    }
    if (operations_ / operations_per_registration > registrations) {
      ++registrations;
      loads[choices.below(loads.size())].register_again();
    }
    if (calm != nullptr && choices.one_in(rounds_per_calm_check)) {
      calm->check_and_invalidate();
      ++calm_checks_;
    }
    for (traffic* load : all) load->start_round();
    std::uint64_t verified = 0;
    for (traffic* load : all) {
      load->finish_round();
      verified += load->verified();
    }
    operations_ = verified;
  }
}

void race::run(gpu& large, gpu& small, const nic_model& model) {
  dice seeds(goals_.seed);
  const adapter nic(lab_nic);
  std::array arenas{arena(small_arena_size, small_arena_cells, folio_size::small),
                    arena(small_arena_size, small_arena_cells, folio_size::small),
                    arena(huge_page_size, huge_arena_cells, folio_size::huge)};
  const stage on{large, small, std::span(arenas).first(2), arenas.back(), goals_.rude};
  std::deque<traffic> loads;
  for (arena& each : arenas) {
    large.migrate(each.bytes());
    const region_kind kind =
        loads.size() == 1 ? region_kind::implicit_odp : region_kind::explicit_odp;
    loads.emplace_back(nic, each, kind, seeds.roll(), &large);
  }
  // Real drivers move whole granules, and evict under this test's pressure.
  std::optional<calm_traffic> calm;
  if (first_gpu_driver() == gpu_driver::testgpu && !goals_.rude && odp_p2p_enabled().has_value()) {
    calm.emplace(nic, large, seeds.roll());
  }

  gpu_mover on_gpu(on, seeds.roll());
  cpu_mover on_cpu(on, seeds.roll());
  vram_hog hog(small);
  std::optional<vram_sweeper> sweeper;
  if (first_gpu_driver() == gpu_driver::amdgpu) sweeper.emplace(large);
  gpu& churned = sweeper ? large : small;
  churn unmapper(nic, churned, seeds.roll());
  churn deregistrar(nic, churned, seeds.roll());
  dice fork_choices(seeds.roll());
  const auto always = [this](tally& racer, auto action) {
    return paced(racer, [action] {
      action();
      return true;
    });
  };
  std::array racers{
      worker(paced(gpu_moves_, [&] { return on_gpu.step(); })),
      worker(paced(cpu_moves_, [&] { return on_cpu.step(); })),
      worker(always(ballast_moves_, [&] { sweeper ? sweeper->step() : hog.step(); })),
      worker(always(forks_,
                    [&] {
                      if (forks_.done % 2 == 0) {
                        fork_and_watch(on, model, fork_choices);
                      } else {
                        fork_and_reap();
                      }
                    })),
      worker(paced(unmaps_, [&] { return unmapper.unmap_under_traffic(); })),
      worker(paced(deregistrations_, [&] { return deregistrar.deregister_under_traffic(); })),
  };
  drive(loads, calm ? &*calm : nullptr, racers, seeds);
  for (worker& racer : racers) racer.stop();
  evicted_when_full_ = sweeper ? sweeper->evicted() : small.counters().evicted;

  if (calm) calm->verify();
  for (arena& each : arenas) {
    each.verify_with(large, each.bytes());
    each.verify_with_cpu(each.bytes());
  }
}

void race::print_figures(std::FILE* out) const {
  const std::chrono::duration<double> elapsed = clock::now() - start_;
  std::fprintf(out,
               "seed=%" PRIu64 " seconds=%.0f operations=%" PRIu64 " migrations=%" PRIu64
               " forks=%" PRIu64 " live_children=%" PRIu64 " unmaps=%" PRIu64
               " deregistrations=%" PRIu64 " residency_checks=%" PRIu64,
               goals_.seed, elapsed.count(), operations_.load(), gpu_moves_.done + cpu_moves_.done,
               forks_.done.load(), (forks_.done + 1) / 2, unmaps_.done.load(),
               deregistrations_.done.load(), calm_checks_);
}

}  // namespace

bool run_stress(const stress_goals& goals) {
  require_lab();
  const bool has_series = odp_p2p_enabled().has_value();
  const odp_p2p_guard switch_on(has_series);
  std::optional<scoped_setting> rudeness;
  if (goals.rude) rudeness.emplace("/sys/module/testgpu/parameters/rude", "Y");
  const nic_model model = open_model();
  const auto large = open_gpu(first_gpu());
  const auto small = open_gpu(half_window_gpu);
  const auto used_vram = [&] { return vram_in_use(*large) + vram_in_use(*small); };
  const std::uint64_t used_at_start = used_vram();
  const nic_counters nic_at_start = model.counters();

  race contest(goals);
  try {
    contest.run(*large, *small, model);
  } catch (const std::exception&) {
    contest.print_figures(stdout);
    std::puts(" result=failed");
    throw;
  }

  const bool all_freed = eventually([&] { return used_vram() <= used_at_start; });
  const std::uint64_t leaked = all_freed ? 0 : (used_vram() - used_at_start) / page_size();
  const nic_counters nic = model.counters() - nic_at_start;
  const migration_counters moved = large->counters();
  const std::uint64_t stray = nic.stray_dma + nic.unrouted_peer_dma;
  const bool took_expected_path = (nic.peer_bytes() > 0) == (has_series && has_route());
  const bool passed = all_freed && stray == 0 && took_expected_path;

  contest.print_figures(stdout);
  std::printf(" pages_migrated=%" PRIu64 " pages_evicted_when_full=%" PRIu64 " nic_faults=%" PRIu64
              " peer_bytes=%" PRIu64 " ram_bytes=%" PRIu64 " wrong_bytes=0 stray_dma=%" PRIu64
              " leaked_vram_pages=%" PRIu64 " result=%s\n",
              moved.to_vram + moved.to_ram + moved.evicted, contest.evicted_when_full(),
              nic.page_faults, nic.peer_bytes(), nic.ram_bytes(), stray, leaked,
              passed ? "passed" : "failed");
  if (!took_expected_path) std::fputs("peer_bytes does not fit this kernel and topology\n", stderr);
  return passed;
}

}  // namespace hmm_p2p::test
