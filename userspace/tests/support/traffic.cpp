// SPDX-License-Identifier: GPL-2.0
#include "traffic.hpp"

#include <hmm_p2p/error.hpp>

#include <algorithm>
#include <array>
#include <cstring>

namespace hmm_p2p::test {
namespace {

constexpr std::size_t pool_size = std::size_t{64} << 10;
constexpr std::size_t short_message = 256;
constexpr std::size_t long_message_odds = 8;
constexpr std::size_t guard_size = 32;
constexpr std::size_t gpu_witness_odds = 32;
constexpr std::size_t cpu_witness_odds = 512;
constexpr std::size_t prefetch_odds = 4;
constexpr std::size_t longest_prefetch = std::size_t{64} << 10;
constexpr send_options unsignaled{.signaled = false};

enum class change_kind { write, send, read, fetch_add, count };

byte_span with_guards(byte_span part, byte_span area) {
  std::byte* begin = part.data() - std::min<std::size_t>(guard_size, part.data() - area.data());
  return {begin, std::min(part.data() + part.size() + guard_size, area.data() + area.size())};
}

bool drain(completion_queue& queue, std::size_t& due, std::chrono::milliseconds timeout) {
  std::array<ibv_wc, 16> room;
  while (due > 0) {
    const auto done = queue.wait(room, timeout);
    if (done.empty()) return false;
    for (const ibv_wc& completion : done) check(completion);
    due -= done.size();
  }
  return true;
}

}  // namespace

traffic::traffic(const adapter& on, arena& target, region_kind kind, std::uint64_t seed,
                 gpu* witness)
    : adapter_(on),
      arena_(target),
      kind_(kind),
      witness_(witness),
      dice_(seed),
      staging_(allocate_system(pool_size + target.cells().size() * arena::message_area_size,
                               folio_size::small)),
      staging_region_(memory_region::pinned(on.pd, staging_.bytes())),
      region_(register_odp(on.pd, kind, target.bytes())),
      link_(on) {
  fill_pattern(staging_.bytes().first(pool_size), seed);
  byte_span landings = staging_.bytes().subspan(pool_size);
  for (const cell& each : target.cells()) {
    lanes_.push_back({.area = each.messages, .landing = landings.first(each.messages.size())});
    landings = landings.subspan(each.messages.size());
  }
}

void traffic::prefetch_some() {
  constexpr std::array advice{prefetch_advice::read, prefetch_advice::write,
                              prefetch_advice::no_fault};
  region_.prefetch(dice_.part_of(arena_.bytes(), 1 + dice_.below(longest_prefetch)),
                   advice[dice_.below(advice.size())], prefetch_mode::background);
}

void traffic::start_round() {
  if (prefetches_ && dice_.one_in(prefetch_odds)) prefetch_some();
  for (lane& each : lanes_) {
    if (each.changed.empty() || check_by_witness(each)) {
      change(each);
    } else {
      read_back(each);
    }
  }
  // An empty write, whose completion stands for the whole round.
  const byte_span nothing = staging_.bytes().first(0);
  link_.requester.post_write(staging_region_.local(nothing), staging_region_.remote(nothing));
  sends_due_ = 1;
}

void traffic::change(lane& on) {
  const auto kind = static_cast<change_kind>(dice_.below(static_cast<int>(change_kind::count)));
  if (kind == change_kind::fetch_add) return add_atomically(on);

  const std::size_t longest = dice_.one_in(long_message_odds) ? on.area.size() : short_message;
  on.changed = dice_.part_of(on.area, 1 + dice_.below(longest));
  const byte_span source = dice_.part_of(staging_.bytes().first(pool_size), on.changed.size());
  std::ranges::copy(source, arena_.expected(on.changed).begin());

  if (kind == change_kind::write) {
    link_.requester.post_write(staging_region_.local(source), region_.remote(on.changed),
                               unsignaled);
  } else if (kind == change_kind::read) {
    link_.requester.post_read(region_.local(on.changed), staging_region_.remote(source),
                              unsignaled);
  } else {
    link_.responder.post_receive(region_.local(on.changed));
    link_.requester.post_send(staging_region_.local(source), unsignaled);
    ++receives_due_;
  }
}

void traffic::add_atomically(lane& on) {
  constexpr std::size_t word = arena::word_size;
  on.changed = on.area.subspan(dice_.below(on.area.size() / word) * word, word);
  std::byte* reference = arena_.expected(on.changed).data();
  std::memcpy(&on.fetched.emplace(), reference, word);
  const std::uint64_t addend = dice_.roll();
  const std::uint64_t sum = *on.fetched + addend;
  std::memcpy(reference, &sum, word);
  link_.requester.post_fetch_add(staging_region_.local(on.landing.first(word)),
                                 region_.remote(on.changed), addend, unsignaled);
}

bool traffic::check_by_witness(lane& on) {
  if (witness_ == nullptr) return false;
  if (dice_.one_in(gpu_witness_odds)) {
    arena_.verify_with(*witness_, on.area);
  } else if (arena_.folios() == folio_size::small && dice_.one_in(cpu_witness_odds)) {
    arena_.verify_with_cpu(on.area);
  } else {
    return false;
  }
  ++verified_;
  return true;
}

void traffic::read_back(lane& on) {
  on.reading = with_guards(std::exchange(on.changed, {}), on.area);
  const byte_span landing = on.landing.first(on.reading.size());
  if (dice_.one_in(2)) {
    link_.requester.post_read(staging_region_.local(landing), region_.remote(on.reading),
                              unsignaled);
  } else {
    link_.requester.post_write(region_.local(on.reading), staging_region_.remote(landing),
                               unsignaled);
  }
}

void traffic::check_landing(lane& on) {
  if (const auto fetched = std::exchange(on.fetched, {})) {
    compare_bytes(on.landing.first(arena::word_size), std::as_bytes(std::span(&*fetched, 1)),
                  address_of(on.changed), "an atomic");
  }
  if (const byte_span read = std::exchange(on.reading, {}); !read.empty()) {
    arena_.verify(read, on.landing.first(read.size()), "the NIC");
    verified_ += 2;  // the change and its reading
  }
}

bool traffic::finish_round(std::chrono::milliseconds timeout) {
  if (!drain(link_.sends, sends_due_, timeout) || !drain(link_.receives, receives_due_, timeout)) {
    return false;
  }
  for (lane& each : lanes_) check_landing(each);
  return true;
}

void traffic::finish_round() {
  if (!finish_round(completion_queue::default_timeout)) {
    throw error(ETIMEDOUT, "a round of traffic did not complete");
  }
}

void traffic::register_again() { region_ = register_odp(adapter_.pd, kind_, arena_.bytes()); }

}  // namespace hmm_p2p::test
