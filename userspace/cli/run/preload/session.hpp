// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/gpu_report.hpp"
#include "run/preload/asked_regions.hpp"
#include "run/settings.hpp"
#include "run/toucher.hpp"

#include <infiniband/verbs.h>

#include <map>
#include <mutex>
#include <set>

namespace hmm_p2p::run {

/// The regions of this process that are on the GPU. It lives as long as the process, since closing
/// a GPU may move their pages, and it is thread-safe. A forked child gets a new one.
class session {
 public:
  [[nodiscard]] static session& current();

  [[nodiscard]] bool substitutes_dmabuf() const { return settings_.dmabuf; }
  [[nodiscard]] bool moves_odp_regions() const { return !settings_.dmabuf && !settings_.as_is; }
  [[nodiscard]] bool asks_for(unsigned access) const {
    return settings_.odp_p2p && (access & IBV_ACCESS_ON_DEMAND) != 0;
  }
  /// The flags to register with, in place of the program's.
  [[nodiscard]] unsigned amend(unsigned access) const {
    return asks_for(access) ? access | access_odp_p2p : access;
  }
  [[nodiscard]] asked_regions& asked() { return asked_; }

  /// Moves the whole pages of a new region to the GPU, if it is an explicit ODP region.
  void adopt(ibv_mr* region, byte_span bytes, unsigned access);
  [[nodiscard]] ibv_mr* register_dmabuf(ibv_pd* pd, byte_span bytes, std::uint64_t iova,
                                        unsigned access);
  /// Stops touching a region, whose pages stay where they are. Returns the VRAM that stands in for
  /// it, if any, which must outlive the registration.
  buffer forget(const ibv_mr* region);
  [[nodiscard]] bool knows(const ibv_mr* region);

  /// A queue pair has reached RTR, so the program has probably finished filling its buffers.
  void connected(const ibv_pd* domain);

  [[nodiscard]] bool holds(const_byte_span bytes);
  /// Copies without migrating.
  void read(byte_span host, const_byte_span from);

 private:
  struct tracked {
    byte_span pages;
    buffer vram{};
  };

  session() = default;

  void open();
  void restart_toucher();
  void retire(const_byte_span pages);
  void finish() noexcept;
  void publish(const std::string& text, const std::string& json) const;

  const settings settings_ = settings::from_environment();
  asked_regions asked_;
  std::mutex mutex_;
  std::unique_ptr<gpu> gpu_;
  std::optional<gpu_meter> meter_;
  std::map<const ibv_mr*, tracked> regions_;
  std::optional<toucher> toucher_;
  std::set<const ibv_pd*> connected_domains_;
  /// One of those has had a region that is on the GPU.
  bool connected_ = false;
  bool passed_over_a_region_ = false;
  bool moved_without_opting_in_ = false;
  bool reported_ = false;
};

void warn(const std::string& message) noexcept;

}  // namespace hmm_p2p::run
