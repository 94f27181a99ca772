// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "arena.hpp"
#include "dice.hpp"
#include "loopback.hpp"

namespace hmm_p2p::test {

/// Seeded RDMA operations on an arena, in rounds of one for each cell. A cell is changed in one
/// round and read back in the next, so that its pages have time to move in between. An operation
/// counts as verified once its bytes have been compared with the reference; a mismatch throws.
class traffic {
 public:
  /// With a `witness`, that GPU or the CPU reads back some of the changes in the NIC's stead. The
  /// NIC alone would not notice a stale mapping, through which it both writes and reads.
  traffic(const adapter& on, arena& target, region_kind kind, std::uint64_t seed,
          gpu* witness = nullptr);

  void start_round();
  /// False if the round is still running after `timeout`.
  [[nodiscard]] bool finish_round(std::chrono::milliseconds timeout);
  void finish_round();
  /// Between rounds: swaps the arena's region for a new one.
  void register_again();
  /// A prefetch is a demand for pages, also for those between the cells.
  void never_prefetch() noexcept { prefetches_ = false; }

  [[nodiscard]] std::uint64_t verified() const noexcept { return verified_; }

 private:
  struct lane {
    byte_span area;
    byte_span landing;                       ///< pinned, for what the NIC reads back
    byte_span changed{};                     ///< not yet read back
    byte_span reading{};                     ///< on its way to `landing`
    std::optional<std::uint64_t> fetched{};  ///< what an atomic on its way must return
  };

  void prefetch_some();
  void change(lane& on);
  void add_atomically(lane& on);
  bool check_by_witness(lane& on);
  void read_back(lane& on);
  void check_landing(lane& on);

  const adapter& adapter_;
  arena& arena_;
  region_kind kind_;
  gpu* witness_;
  dice dice_;
  buffer staging_;
  memory_region staging_region_;
  memory_region region_;
  loopback link_;
  std::vector<lane> lanes_;
  bool prefetches_ = true;
  std::size_t sends_due_ = 0;
  std::size_t receives_due_ = 0;
  std::uint64_t verified_ = 0;
};

}  // namespace hmm_p2p::test
