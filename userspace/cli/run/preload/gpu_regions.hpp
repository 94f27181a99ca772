// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "run/gpu_report.hpp"
#include "run/preload/mappings.hpp"
#include "run/preload/notices.hpp"
#include "run/preload/registration.hpp"
#include "run/settings.hpp"
#include "run/toucher.hpp"

#include <map>

namespace hmm_p2p::run {

/// The regions that `run` puts on the GPU: explicit ODP regions, whose pages move, and dma-bufs
/// that stand in for buffers. The first of them opens the GPU. The caller serialises all calls.
class gpu_regions {
 public:
  gpu_regions(const settings& chosen, notices& user) : settings_(chosen), user_(user) {}

  /// Keeps an explicit ODP region that holds a whole page, and moves it if `moves`.
  void adopt(const ibv_mr* region, byte_span bytes, bool moves);
  [[nodiscard]] ibv_mr* register_stand_in(const registration& asked);
  /// Stops touching a region, whose pages stay where they are. Returns the VRAM that stands in for
  /// it, if any, which must outlive the registration.
  buffer forget(const ibv_mr* region);
  /// Brings a region's pages back to RAM for good.
  void hold_in_ram(const ibv_mr* region);

  /// A queue pair has reached RTR, so the program has probably finished filling its buffers.
  void connected(const ibv_pd* domain);
  /// Tells if the NIC uses RAM for pages that were moved, or could not be yet.
  void look_for_ram();

  [[nodiscard]] bool holds(const_byte_span bytes) const;
  /// Copies without migrating.
  void read(byte_span host, const_byte_span from);

  /// Retires every region. Empty if there never was one.
  [[nodiscard]] std::optional<gpu_report> finish();
  [[nodiscard]] bool has_had_a_region() const { return has_had_a_region_; }
  [[nodiscard]] bool has_gpu() const { return gpu_ != nullptr; }

 private:
  struct tracked {
    byte_span bytes;  ///< as registered
    byte_span pages;  ///< the whole pages of those, or the stand-in's
    buffer vram{};
    std::vector<byte_span> runs{};  ///< where the GPU was last sent
    std::size_t moved = 0;          ///< pages, as are the next three
    std::size_t filled = 0;
    std::size_t unmapped = 0;
    std::size_t expected_in_ram = 0;  ///< the user has been told of these
    bool moves = true;
  };

  void open();
  tracked& keep(const ibv_mr* region, tracked entry);
  void move(tracked& entry, const mappings& mapped);
  void release_vram(tracked& entry);
  void look_for_ram(const ibv_mr* region, const tracked& entry);
  void restart_toucher();
  void retire(const ibv_mr* region, const tracked& entry);
  void save(const_byte_span pages);

  const settings& settings_;
  notices& user_;
  std::unique_ptr<gpu> gpu_;
  std::optional<gpu_meter> meter_;
  std::map<const ibv_mr*, tracked> regions_;
  std::map<const ibv_mr*, tracked> retired_;  ///< at exit, when peers may still use their VRAM
  std::optional<toucher> toucher_;
  std::set<const ibv_pd*> connected_domains_;
  /// One of those has had a region that is on the GPU.
  bool connected_ = false;
  bool has_had_a_region_ = false;
  std::size_t most_free_pages_ = 0;  ///< that the GPU has been seen with
  std::size_t moved_ = 0;            ///< over all regions, as is the next
  std::size_t filled_ = 0;
};

}  // namespace hmm_p2p::run
