// SPDX-License-Identifier: GPL-2.0
// The pool in pinned memory, made to need as little VRAM and as few keys as it can.
//
// A slab is one registered allocation with a slot for each of its blocks. A block takes a slot in
// the fullest slab that has one. A slab's worth of free slots is kept against thrashing. Beyond
// that the emptiest slab is released, once the GPU has copied its blocks into the others.
//
// When VRAM is full, the block that the GPU used longest ago goes to a large slab of pinned RAM,
// where the peer can still reach it. It comes back when the GPU needs it. So swapping registers no
// VRAM anew, but each move has to stop the peer and tell it the new address.
#include "bench/pool/block_pool.hpp"

#include <hmm_p2p/error.hpp>

#include <algorithm>
#include <list>

namespace hmm_p2p::bench::pool {
namespace {

struct slab {
  buffer memory;
  memory_region region;
  bool in_vram;
  std::vector<byte_span> free_slots{};
};

class slab_pool final : public block_pool {
 public:
  slab_pool(gpu& graphics, connection& link, const settings& given)
      : gpu_(graphics), link_(link), given_(given) {
    add_vram_slab(gpu_.allocate(given_.slab_bytes, memory_kind::dmabuf));
  }

  void back(block_id block) override { settle(block, room_in_vram(), notice::subject::new_block); }

  void free(block_id block) override {
    vacate(places_.at(block));
    places_.erase(block);
  }

  void trim() override {
    const std::size_t slots = given_.slab_bytes / given_.block_bytes;
    while (vram_.size() * slots - by_last_use_.size() >= 2 * slots) {
      const auto emptiest = std::ranges::max_element(
          vram_, {}, [](const slab& each) { return each.free_slots.size(); });
      if (emptiest->free_slots.size() < slots && !given_.compaction) return;
      std::list<slab> leaving;
      leaving.splice(leaving.end(), vram_, emptiest);
      if (emptiest->free_slots.size() < slots) move_out_of(*emptiest);
      link_.send({notice::subject::dead_key, emptiest->region.get()->rkey});
    }
  }

  byte_span for_gpu(block_id block) override {
    if (is_in_ram(block)) move(block, room_in_vram());
    const place& found = places_.at(block);
    by_last_use_.splice(by_last_use_.end(), by_last_use_, found.last_use);
    return found.bytes;
  }

  [[nodiscard]] bool is_in_ram(block_id block) const override {
    return !places_.at(block).home->in_vram;
  }

  [[nodiscard]] pool_counts counts() const override { return counts_; }

 private:
  struct place {
    slab* home = nullptr;
    byte_span bytes;
    std::list<block_id>::iterator last_use;  ///< if it is in VRAM
  };

  slab& add(std::list<slab>& tier, slab made) {
    ++counts_.registrations;
    for (std::size_t end = made.memory.size(); end > 0; end -= given_.block_bytes) {
      made.free_slots.push_back(made.memory.bytes().first(end).last(given_.block_bytes));
    }
    link_.send({notice::subject::new_key, made.region.get()->rkey});
    return tier.emplace_back(std::move(made));
  }

  slab& add_vram_slab(buffer memory) {
    auto region = memory_region::dmabuf(link_.pd(), memory);
    return add(vram_, {std::move(memory), std::move(region), true});
  }

  static slab* fullest_with_room(std::list<slab>& tier) {
    slab* best = nullptr;
    for (slab& each : tier) {
      if (each.free_slots.empty()) continue;
      if (best == nullptr || each.free_slots.size() < best->free_slots.size()) best = &each;
    }
    return best;
  }

  slab& room_in_ram() {
    if (slab* found = fullest_with_room(ram_)) return *found;
    buffer memory = gpu_.allocate_host(given_.vram_blocks() / 2 * given_.block_bytes);
    auto region = memory_region::pinned(link_.pd(), memory.bytes());
    return add(ram_, {std::move(memory), std::move(region), false});
  }

  slab& room_in_vram() {
    if (slab* found = fullest_with_room(vram_)) return *found;
    buffer memory;
    try {
      memory = gpu_.allocate(given_.slab_bytes, memory_kind::dmabuf);
    } catch (const error& refusal) {
      if (refusal.code() != ENOMEM && refusal.code() != ENOSPC) throw;
      const block_id coldest = by_last_use_.front();
      slab& vacated = *places_.at(coldest).home;
      move(coldest, room_in_ram());
      return vacated;
    }
    return add_vram_slab(std::move(memory));
  }

  void settle(block_id block, slab& home, notice::subject news) {
    place& taken = places_[block];
    taken = {&home, home.free_slots.back(), {}};
    home.free_slots.pop_back();
    if (home.in_vram) taken.last_use = by_last_use_.insert(by_last_use_.end(), block);
    link_.send({news, home.region.get()->rkey, address_of(taken.bytes), block});
  }

  void vacate(const place& left) {
    left.home->free_slots.push_back(left.bytes);
    if (left.home->in_vram) by_last_use_.erase(left.last_use);
  }

  void move(block_id block, slab& to) {
    link_.finish_transfer();
    const place from = places_.at(block);
    const byte_span target = to.free_slots.back();
    if (!to.in_vram) {
      gpu_.read(target, from.bytes);
      *counts_.pages_migrated += target.size() / page_size();
    } else if (from.home->in_vram) {
      gpu_.copy(target, from.bytes);
    } else {
      gpu_.write(target, from.bytes);
    }
    vacate(from);
    settle(block, to, notice::subject::moved_block);
  }

  void move_out_of(const slab& leaving) {
    std::vector<block_id> blocks;
    std::ranges::copy_if(by_last_use_, std::back_inserter(blocks),
                         [&](block_id block) { return places_.at(block).home == &leaving; });
    for (const block_id block : blocks) move(block, room_in_vram());
  }

  gpu& gpu_;
  connection& link_;
  settings given_;
  pool_counts counts_;
  std::list<slab> vram_;
  std::list<slab> ram_;
  std::unordered_map<block_id, place> places_;
  std::list<block_id> by_last_use_;  ///< the blocks in VRAM, coldest first
};

}  // namespace

std::unique_ptr<block_pool> make_slab_pool(gpu& graphics, connection& link, const settings& given) {
  return std::make_unique<slab_pool>(graphics, link, given);
}

// One slab. To ask for a reservation that is larger than VRAM would fail for no good reason, so it
// takes nine tenths of VRAM, as serving engines do, and more only if the live blocks need it.
std::unique_ptr<block_pool> make_whole_pool(gpu& graphics, connection& link, const settings& given,
                                            const schedule& planned) {
  const std::uint64_t blocks =
      std::clamp(given.vram_blocks() * 9 / 10, planned.peak_blocks, planned.reserved_blocks);
  settings whole = given;
  whole.slab_bytes = blocks * given.block_bytes;
  try {
    return make_slab_pool(graphics, link, whole);
  } catch (const error& refusal) {
    throw error(refusal.code(), "it needs one dma-buf of " + rounded_size_text(whole.slab_bytes) +
                                    ": " + refusal.what());
  }
}

}  // namespace hmm_p2p::bench::pool
