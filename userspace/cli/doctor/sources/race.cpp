// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/race.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/text.hpp"

#include <cstring>
#include <random>

namespace hmm_p2p::doctor {
namespace {

constexpr std::size_t writes_per_round = 100;
/// Each write shares a page with the next, so that one page is written before and after it moves.
constexpr std::size_t write_size = (std::size_t{16} << 10) + 40;
constexpr std::size_t least_rounds = 8;
constexpr std::chrono::milliseconds least_time{500};
constexpr std::chrono::seconds race_patience{30};

class write_race {
 public:
  write_race(gpu& owner, const device& nic, const protection_domain& pd, memory_kind kind,
             unsigned access)
      : gpu_(owner),
        target_(owner.allocate(huge_page_size, kind)),
        source_region_(memory_region::pinned(pd, source_.bytes())),
        target_region_(memory_region::on_demand(pd, target_.bytes(), access)),
        completions_(nic),
        requester_(pd, completions_, completions_),
        responder_(pd, completions_, completions_) {
    connect(requester_, responder_);
  }

  void prepare_round() {
    fill_pattern(source_.bytes(), dice_());
    gpu_.migrate(target_.bytes());
    target_region_.prefetch(target_.bytes());
    if (const residency pages = residency_of(target_.bytes()); pages.device != pages.pages()) {
      throw error(EIO, "the pages do not stay on the GPU");
    }
  }

  /// How many writes were lost. There is no flush: that a CPU access needs none is the point.
  std::size_t run_round() {
    const std::size_t before_touch = 1 + dice_() % (writes_per_round - 1);
    for (std::size_t i = 0; i < writes_per_round; ++i) {
      const byte_span to = piece(target_, i);
      if (i == before_touch) {
        [[maybe_unused]] const std::byte loaded = *static_cast<volatile std::byte*>(to.data());
      }
      requester_.post_write(source_region_.local(piece(source_, i)), target_region_.remote(to),
                            {.signaled = i + 1 == writes_per_round});
    }
    completions_.next(race_patience);

    std::size_t lost = 0;
    for (std::size_t i = 0; i < writes_per_round; ++i) {
      if (std::memcmp(piece(target_, i).data(), piece(source_, i).data(), write_size) != 0) ++lost;
    }
    return lost;
  }

 private:
  static byte_span piece(const buffer& of, std::size_t index) {
    return of.bytes().subspan(index * write_size, write_size);
  }

  gpu& gpu_;
  std::mt19937_64 dice_{std::random_device()()};
  buffer source_ = allocate_system(huge_page_size);
  buffer target_;
  memory_region source_region_;
  memory_region target_region_;
  completion_queue completions_;
  rc_queue_pair requester_;
  rc_queue_pair responder_;
};

}  // namespace

transfer race_writes_against_migrations(gpu& owner, const device& nic, const protection_domain& pd,
                                        memory_kind kind, unsigned access) {
  write_race race(owner, nic, pd, kind, access);
  const auto end = std::chrono::steady_clock::now() + least_time;
  std::size_t rounds = 0;
  std::size_t lost = 0;
  while (lost == 0 && (rounds < least_rounds || std::chrono::steady_clock::now() < end)) {
    race.prepare_round();
    ++rounds;
    try {
      lost = race.run_round();
    } catch (const error& failure) {
      return {outcome::failed, failure.what()};
    }
  }
  const std::string of_all = " of " + count_text(rounds * writes_per_round) + " writes";
  if (lost != 0) {
    return {outcome::wrong_bytes,
            count_text(lost) + of_all + " completed, and were lost when their page moved to RAM"};
  }
  return {outcome::in_place,
          "none" + of_all + " was lost in " + count_text(rounds) + " migrations"};
}

}  // namespace hmm_p2p::doctor
