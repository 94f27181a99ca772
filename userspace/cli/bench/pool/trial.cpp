// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/trial.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>
#include <utility>

namespace hmm_p2p::bench::pool {
namespace {

/// A driver may give back the last trial's VRAM in the background.
std::uint64_t settled_free_vram(const gpu& graphics) {
  for (std::uint64_t before = graphics.free_vram();;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const std::uint64_t now = graphics.free_vram();
    if (now <= before) return now;
    before = now;
  }
}

std::unique_ptr<block_pool> make_pool(const device& nic, gpu& graphics, connection& link, mode way,
                                      const settings& given, const schedule& planned) {
  if (way == mode::dmabuf_whole) return make_whole_pool(graphics, link, given, planned);
  if (way == mode::dmabuf_slabs) return make_slab_pool(graphics, link, given);
  if (!nic.supports_odp_p2p()) {
    throw error(ENOTSUP, "this kernel offers " + nic.info().name +
                             " no direct path for ODP; hmm-p2p doctor says why");
  }
  return make_odp_pool(graphics, link, given, planned);
}

}  // namespace

std::uint64_t count_wrong_bytes(const_byte_span bytes, std::uint64_t seed) {
  std::uint64_t wrong = 0;
  std::uint64_t word = 0;
  for (std::size_t index = 0; index < bytes.size() / sizeof(word); ++index) {
    std::memcpy(&word, &bytes[index * sizeof(word)], sizeof(word));
    for (word = le64toh(word) ^ pattern_word(seed, index); word != 0; word >>= 8) {
      if ((word & 0xff) != 0) ++wrong;
    }
  }
  return wrong;
}

// The seeds start anywhere, so that nothing that an earlier trial left in VRAM can pass for right.
trial::trial(const device& nic, gpu& graphics, mode way, const settings& given,
             const schedule& planned)
    : gpu_(graphics),
      planned_(planned),
      link_(nic, graphics, given.block_bytes),
      scratch_(graphics.allocate_host(given.block_bytes)),
      free_vram_at_first_(settled_free_vram(graphics)),
      pool_(make_pool(nic, graphics, link_, way, given, planned)),
      seeds_(planned.reserved_blocks),
      last_seed_(std::uint64_t{std::random_device()()} << 32) {}

std::uint64_t trial::new_contents(block_id block) { return seeds_.at(block) = ++last_seed_; }

std::uint64_t trial::vram_held() const {
  return free_vram_at_first_ - std::min(gpu_.free_vram(), free_vram_at_first_);
}

// The GPU sums the block, and copies it out only to count what is wrong.
void trial::check_on_gpu(block_id block, const_byte_span expected) {
  const byte_span bytes = pool_->for_gpu(block);
  if (gpu_.checksum(bytes) == checksum(expected)) return;
  gpu_.read(scratch_.bytes(), bytes);
  // It is an error even if the bytes have come right since.
  counts_.wrong_bytes +=
      std::max<std::uint64_t>(1, count_wrong_bytes(scratch_.bytes(), seeds_.at(block)));
}

void trial::check_transfer() {
  if (!unchecked_) return;
  const auto [what, block] = *std::exchange(unchecked_, std::nullopt);
  link_.finish_transfer();
  if (pool_->is_in_ram(block)) ++counts_.transfers_in_ram;
  if (what == action::peer_write) {
    check_on_gpu(block, link_.far_end().payload());
    ++counts_.peer_writes;
  } else {
    counts_.wrong_bytes += count_wrong_bytes(link_.far_end().payload(), seeds_.at(block));
    ++counts_.peer_reads;
  }
}

void trial::perform(const event& next) {
  const auto [what, block] = next;
  // Other blocks are backed and freed while a transfer is under way.
  const bool overlaps = what == action::back || what == action::free;
  if (!overlaps || (unchecked_ && unchecked_->block == block)) check_transfer();

  const byte_span payload = link_.far_end().payload();
  switch (what) {
    case action::back:
      pool_->back(block);
      live_bytes_ += payload.size();
      ++counts_.blocks_backed;
      break;
    case action::free:
      pool_->free(block);
      live_bytes_ -= payload.size();
      break;
    case action::peer_write:
      fill_pattern(payload, new_contents(block));
      link_.start_write(block);
      unchecked_ = next;
      break;
    case action::peer_read:
      std::memset(payload.data(), 0, payload.size());
      link_.start_read(block);
      unchecked_ = next;
      break;
    case action::gpu_write:
      gpu_.fill(pool_->for_gpu(block), new_contents(block));
      break;
    case action::gpu_read:
      fill_pattern(scratch_.bytes(), seeds_.at(block));
      check_on_gpu(block, scratch_.bytes());
      break;
    case action::end_step:
      pool_->trim();
      break;
  }
}

trial_counts trial::play(const std::function<void(const trial_progress&)>& observe) {
  std::uint64_t done = 0;
  std::uint64_t steps = 0;
  std::uint64_t vram_sum = 0;
  std::uint64_t live_sum = 0;
  for (const event& next : planned_.events) {
    perform(next);
    const std::uint64_t held = vram_held();
    counts_.peak_vram_bytes = std::max(counts_.peak_vram_bytes, held);
    counts_.peak_live_bytes = std::max(counts_.peak_live_bytes, live_bytes_);
    if (next.what == action::end_step) {
      counts_.peak_unused_vram_bytes =
          std::max(counts_.peak_unused_vram_bytes, held - std::min(held, live_bytes_));
      ++steps;
      counts_.mean_vram_bytes = (vram_sum += held) / steps;
      counts_.mean_live_bytes = (live_sum += live_bytes_) / steps;
    }
    observe({100 * ++done / planned_.events.size(), live_bytes_, held});
  }
  counts_.of_pool = pool_->counts();
  counts_.keys_sent = link_.far_end().keys_received();
  counts_.blocks_moved = link_.far_end().moves_received();
  counts_.nic_faults = link_.nic_faults();
  counts_.payload_bytes_through_ram = link_.payload_bytes_through_ram();
  return counts_;
}

}  // namespace hmm_p2p::bench::pool
