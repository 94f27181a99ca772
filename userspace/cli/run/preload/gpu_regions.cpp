// SPDX-License-Identifier: GPL-2.0
#include "run/preload/gpu_regions.hpp"

#include "run/page_scan.hpp"
#include "run/preload/move_plan.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/odp_state.hpp>

namespace hmm_p2p::run {
namespace {

using std::to_string;

// Before RTR a GPU at full speed would take each page away from the CPU that is filling it.
constexpr touch_rate rate_until_connected{10};

// A receive buffer that the program never wrote belongs on the GPU, and a sparse pool must stay
// sparse. Only their size tells them apart.
constexpr std::size_t most_bytes_filled = std::size_t{64} << 20;

constexpr unsigned paging_flags = IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB;

std::size_t pages_in_ram(std::span<const byte_span> runs) {
  std::size_t count = 0;
  for (const byte_span run : runs) {
    scan_pages(run, [&](byte_span part, page_location place) {
      if (place == page_location::ram) count += pages_in(part);
    });
  }
  return count;
}

}  // namespace

void gpu_regions::open() {
  if (gpu_) return;
  gpu_ = open_gpu(settings_.gpu);
  meter_.emplace(*gpu_);
}

gpu_regions::tracked& gpu_regions::keep(const ibv_mr* region, tracked entry) {
  has_had_a_region_ = true;
  connected_ = connected_ || connected_domains_.contains(region->pd);
  return regions_.insert_or_assign(region, std::move(entry)).first->second;
}

void gpu_regions::adopt(const ibv_mr* region, byte_span bytes, bool moves) {
  open();
  tracked& entry = keep(region, {.bytes = bytes, .pages = whole_pages(bytes), .moves = moves});
  move(entry, mappings());
  restart_toucher();
}

ibv_mr* gpu_regions::register_stand_in(const registration& asked) {
  open();
  const std::size_t offset = asked.iova % page_size();
  const std::size_t pages = (offset + asked.bytes.size() + page_size() - 1) / page_size();
  buffer vram = gpu_->allocate(pages * page_size(), memory_kind::dmabuf);
  ibv_mr* region =
      ibv_reg_dmabuf_mr(asked.domain, offset, asked.bytes.size(), asked.iova, vram.dmabuf_fd(),
                        static_cast<int>(asked.access & ~paging_flags));
  if (region == nullptr) throw_errno("register pinned VRAM as a dma-buf");
  region->addr = asked.bytes.data();
  const byte_span range = vram.bytes();
  keep(region, {.bytes = asked.bytes,
                .pages = range,
                .vram = std::move(vram),
                .runs = {range},
                .moves = false});
  restart_toucher();
  return region;
}

void gpu_regions::move(tracked& entry, const mappings& mapped) try {
  if (!entry.moves) return;
  const std::size_t free_pages = gpu_->free_vram() / page_size();
  most_free_pages_ = std::max(most_free_pages_, free_pages);
  const std::size_t of_others = moved_ - entry.moved;
  move_plan plan(entry.pages, mapped,
                 {.room = most_free_pages_ - std::min(of_others, most_free_pages_),
                  .fill = std::min(most_bytes_filled / page_size() - filled_, free_pages)});
  moved_ = of_others + plan.moved;
  filled_ += plan.filled;
  entry.moved = plan.moved;
  entry.filled += plan.filled;
  entry.unmapped = plan.unmapped;
  entry.runs = std::move(plan.runs);
  for (const byte_span run : entry.runs) gpu_->migrate(run);

  entry.expected_in_ram = 0;
  const auto tell = [&](cause reason, std::size_t pages, const std::string& message) {
    entry.expected_in_ram += pages;
    if (pages != 0) user_.tell(reason, entry.bytes, "has " + to_string(pages) + message);
  };
  tell(cause::backed, plan.backed,
       " pages of a file, of shared memory or of hugetlbfs (" + plan.backing +
           "). Such pages never move to a GPU, so RAM is measured");
  tell(cause::beyond_vram, plan.beyond_room,
       " pages that do not fit in the free VRAM of " + gpu_->info().name +
           ", so RAM is measured for those");
  tell(cause::untouched, plan.untouched,
       " untouched pages, which get no memory. Any that are first used after the last queue pair "
       "connects will be in RAM");
  tell(cause::not_taken, pages_in_ram(entry.runs),
       " pages that " + gpu_->info().name +
           " did not take, so RAM is measured for those. They may be pinned by another region, or "
           "in use by the CPU");
} catch (const error& problem) {
  user_.tell(cause::failure, entry.bytes, std::string("may be in RAM: ") + problem.what());
}

void gpu_regions::release_vram(tracked& entry) {
  moved_ -= std::exchange(entry.moved, 0);
  filled_ -= std::exchange(entry.filled, 0);
}

buffer gpu_regions::forget(const ibv_mr* region) {
  auto entry = regions_.extract(region);
  if (entry.empty()) return {};
  toucher_.reset();
  release_vram(entry.mapped());
  retire(region, entry.mapped());
  restart_toucher();
  return std::move(entry.mapped().vram);
}

void gpu_regions::hold_in_ram(const ibv_mr* region) {
  const auto found = regions_.find(region);
  if (found == regions_.end() || !found->second.moves) return;
  tracked& entry = found->second;
  entry.moves = false;
  release_vram(entry);
  const std::vector<byte_span> runs = std::exchange(entry.runs, {});
  restart_toucher();
  for (const byte_span run : runs) gpu_->evict(run);
}

// A connection in another domain, such as perftest's own under -R, cannot use the regions.
void gpu_regions::connected(const ibv_pd* domain) {
  connected_domains_.insert(domain);
  if (std::ranges::none_of(regions_, [&](const auto& each) { return each.first->pd == domain; })) {
    return;
  }
  bool changed = !std::exchange(connected_, true);
  const bool first = changed;
  const mappings mapped;
  for (auto& [region, entry] : regions_) {
    const std::size_t before = entry.moved;
    move(entry, mapped);
    changed = changed || entry.moved != before;
  }
  if (first) meter_->restart();
  if (changed) restart_toucher();
}

void gpu_regions::look_for_ram() {
  for (const auto& [region, entry] : regions_) look_for_ram(region, entry);
}

// The kernel's counts leave out pages that only the CPU used, such as those of a final check.
void gpu_regions::look_for_ram(const ibv_mr* region, const tracked& entry) {
  constexpr std::size_t partial_pages = 2;
  if (!entry.moves) return;
  const std::optional<odp_state> state = odp_state_of(*region);
  if (!state || !state->p2p) return;
  const std::size_t expected =
      entry.expected_in_ram + (entry.pages.size() == entry.bytes.size() ? 0 : partial_pages);
  if (state->migrated_pages == 0 && state->ram_pages <= expected) return;
  const char* why = "The CPU has touched them since they moved";
  if (state->migrated_pages != 0) {
    why = "The NIC could not reach them on the GPU, and hmm-p2p status or hmm-p2p doctor says why";
  } else if (entry.unmapped != 0) {
    why = "They were not mapped yet when the region moved";
  }
  user_.tell(cause::ram_in_use, entry.bytes,
             std::string("has pages that the NIC uses in RAM, so RAM is measured. ") + why);
}

bool gpu_regions::holds(const_byte_span bytes) const {
  return std::ranges::any_of(regions_, [&](const auto& region) {
    const byte_span pages = region.second.pages;
    return !region.second.runs.empty() && address_of(bytes) < address_of(pages) + pages.size() &&
           address_of(pages) < address_of(bytes) + bytes.size();
  });
}

void gpu_regions::read(byte_span host, const_byte_span from) {
  gpu_->read(host, from,
             gpu_->info().has(gpu_capability::placement_control) ? in_place : placement{});
}

void gpu_regions::restart_toucher() {
  if (settings_.touch == touch_once) return;
  std::vector<byte_span> ranges;
  for (const auto& [region, entry] : regions_) {
    ranges.insert(ranges.end(), entry.runs.begin(), entry.runs.end());
  }
  const touch_rate rate =
      connected_ ? settings_.touch : std::min(settings_.touch, rate_until_connected);
  toucher_.emplace(*gpu_, std::move(ranges), rate, meter_->passes());
}

// The counts come first, since not every GPU can read without migrating.
void gpu_regions::retire(const ibv_mr* region, const tracked& entry) {
  meter_->retire(entry.pages, settings_.dmabuf);
  look_for_ram(region, entry);
  if (entry.unmapped != 0 && pages_in_ram({&entry.pages, 1}) > entry.expected_in_ram) {
    user_.tell(cause::unmapped, entry.bytes,
               "ended with pages in RAM: " + to_string(entry.unmapped) +
                   " were not mapped yet when it moved, and no queue pair connected after that");
  }
  if (!settings_.save_path.empty()) save(entry.pages);
}

void gpu_regions::save(const_byte_span pages) try {
  gpu_->flush_remote_writes();
  std::vector<std::byte> piece;
  for (std::size_t at = 0; at < pages.size(); at += piece.size()) {
    piece.resize(std::min(huge_page_size, pages.size() - at));
    read(piece, pages.subspan(at, piece.size()));
    append_to_file(settings_.save_path, piece);
  }
} catch (const error& problem) {
  warn(std::string("a region is not saved: ") + problem.what());
}

std::optional<gpu_report> gpu_regions::finish() {
  toucher_.reset();
  if (!has_had_a_region_) return std::nullopt;
  for (const auto& [region, entry] : regions_) retire(region, entry);
  retired_.merge(regions_);
  return meter_->report();
}

}  // namespace hmm_p2p::run
