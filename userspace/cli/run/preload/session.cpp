// SPDX-License-Identifier: GPL-2.0
#include "run/preload/session.hpp"

#include <hmm_p2p/error.hpp>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace hmm_p2p::run {
namespace {

// Before RTR a GPU at full speed would take each page away from the CPU that is filling it.
constexpr touch_rate rate_until_connected{10};

constexpr unsigned paging_flags = IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB;

void append(const std::string& path, const_byte_span bytes) {
  const file_descriptor file(path, O_WRONLY | O_APPEND);
  if (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw_errno("write to " + path);
  }
}

}  // namespace

void warn(const std::string& message) noexcept {
  std::fprintf(stderr, "hmm-p2p run: %s\n", message.c_str());
}

session& session::current() {
  static session* instance = [] {
    ::pthread_atfork(nullptr, nullptr, [] { instance = new session; });
    std::atexit([] { current().finish(); });
    return new session;
  }();
  return *instance;
}

void session::open() {
  if (gpu_) return;
  gpu_ = open_gpu(settings_.gpu);
  meter_.emplace(*gpu_);
  // Handlers run last first, so this one comes before any that the GPU's runtime has just added.
  std::atexit([] { current().finish(); });
}

void session::adopt(ibv_mr* region, byte_span bytes, unsigned access) {
  const std::scoped_lock lock(mutex_);
  const bool explicit_odp = (access & IBV_ACCESS_ON_DEMAND) != 0 && bytes.data() != nullptr;
  const byte_span pages = explicit_odp && !settings_.as_is ? whole_pages(bytes) : byte_span{};
  if (pages.empty()) {
    passed_over_a_region_ = true;
    return;
  }
  open();
  gpu_->migrate(pages);
  regions_.insert_or_assign(region, tracked{pages});
  connected_ = connected_ || connected_domains_.contains(region->pd);
  restart_toucher();
  const std::optional<odp_state> state = odp_state_of(*region);
  if (state && !state->p2p && !settings_.odp_p2p) moved_without_opting_in_ = true;
}

ibv_mr* session::register_dmabuf(ibv_pd* pd, byte_span bytes, std::uint64_t iova, unsigned access) {
  const std::scoped_lock lock(mutex_);
  open();
  const std::size_t offset = iova % page_size();
  const std::size_t pages = (offset + bytes.size() + page_size() - 1) / page_size();
  buffer vram = gpu_->allocate(pages * page_size(), memory_kind::dmabuf);
  ibv_mr* region = ibv_reg_dmabuf_mr(pd, offset, bytes.size(), iova, vram.dmabuf_fd(),
                                     static_cast<int>(access & ~paging_flags));
  if (region == nullptr) throw_errno("register pinned VRAM as a dma-buf");
  region->addr = bytes.data();
  const byte_span range = vram.bytes();
  regions_.insert_or_assign(region, tracked{range, std::move(vram)});
  connected_ = connected_ || connected_domains_.contains(pd);
  restart_toucher();
  return region;
}

buffer session::forget(const ibv_mr* region) {
  const std::scoped_lock lock(mutex_);
  auto entry = regions_.extract(region);
  if (entry.empty()) return {};
  toucher_.reset();
  retire(entry.mapped().pages);
  restart_toucher();
  return std::move(entry.mapped().vram);
}

bool session::knows(const ibv_mr* region) {
  const std::scoped_lock lock(mutex_);
  return regions_.contains(region);
}

// A connection in another domain, such as perftest's own under -R, cannot use the regions.
void session::connected(const ibv_pd* domain) {
  const std::scoped_lock lock(mutex_);
  connected_domains_.insert(domain);
  if (std::ranges::none_of(regions_, [&](const auto& each) { return each.first->pd == domain; })) {
    return;
  }
  const bool first = !std::exchange(connected_, true);
  if (!settings_.dmabuf) {
    for (const auto& [region, entry] : regions_) gpu_->migrate(entry.pages);
  }
  if (first) {
    meter_->restart();
    restart_toucher();
  }
}

bool session::holds(const_byte_span bytes) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(regions_, [&](const auto& region) {
    const byte_span pages = region.second.pages;
    return address_of(bytes) < address_of(pages) + pages.size() &&
           address_of(pages) < address_of(bytes) + bytes.size();
  });
}

void session::read(byte_span host, const_byte_span from) {
  gpu_->read(host, from,
             gpu_->info().has(gpu_capability::placement_control) ? in_place : placement{});
}

void session::restart_toucher() {
  if (settings_.touch == touch_once) return;
  std::vector<byte_span> ranges;
  ranges.reserve(regions_.size());
  for (const auto& [region, entry] : regions_) ranges.push_back(entry.pages);
  const touch_rate rate =
      connected_ ? settings_.touch : std::min(settings_.touch, rate_until_connected);
  toucher_.emplace(*gpu_, std::move(ranges), rate, meter_->passes());
}

// The counts come first, since not every GPU can read without migrating.
void session::retire(const_byte_span pages) {
  meter_->retire(pages, settings_.dmabuf);
  if (settings_.save_path.empty()) return;
  try {
    gpu_->flush_remote_writes();
    std::vector<std::byte> piece;
    for (std::size_t at = 0; at < pages.size(); at += piece.size()) {
      piece.resize(std::min(huge_page_size, pages.size() - at));
      read(piece, pages.subspan(at, piece.size()));
      append(settings_.save_path, piece);
    }
  } catch (const error& problem) {
    warn(std::string("a region is not saved: ") + problem.what());
  }
}

void session::publish(const std::string& text, const std::string& json) const {
  if (settings_.report_path.empty()) {
    warn(text);
  } else {
    const std::string line = json + '\n';
    append(settings_.report_path, std::as_bytes(std::span(line)));
  }
}

void session::finish() noexcept {
  try {
    const std::scoped_lock lock(mutex_);
    toucher_.reset();
    const bool passed_over_a_region = std::exchange(passed_over_a_region_, false);
    if (settings_.as_is) {
      // Every region is passed over here. A process that registered none has nothing to say.
      if (!passed_over_a_region) return;
      const asked_report report = asked_.finish();
      publish(report.to_text(), report.to_json());
      return;
    }
    if (passed_over_a_region && !meter_) {
      warn(
          "nothing moved to the GPU: the program registered no explicit ODP region that holds a "
          "whole page (perftest needs --odp)");
    }
    if (!meter_ || std::exchange(reported_, true)) return;
    for (const auto& [region, entry] : regions_) retire(entry.pages);
    const char* hint = moved_without_opting_in_ ? "; --odp-p2p asks for the direct path" : "";
    publish(meter_->report().to_text() + hint, meter_->report().to_json());
  } catch (const std::exception& problem) {
    warn(problem.what());
  }
}

}  // namespace hmm_p2p::run
