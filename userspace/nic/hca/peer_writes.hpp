// SPDX-License-Identifier: GPL-2.0
// When the card's writes reach a peer. PCIe orders them only against its own reads from there, so a
// completion in RAM may overtake them. A hostile card lets it.
#pragma once

#include "base/bits.hpp"
#include "device/clock.hpp"

namespace mlx5_model {

class Hca;

class PeerWrites {
 public:
  // After this long they land by themselves, so that a GPU which polls does not wait for ever.
  static constexpr Duration kLongestFlight = std::chrono::milliseconds(250);

  explicit PeerWrites(Hca& hca);

  [[nodiscard]] bool may_be_queued() const;
  // Before the card says that a translation is gone. The series relies on this.
  void fence();
  void land();

  void run();
  [[nodiscard]] Time next_run() const { return landing_; }

 private:
  Hca& hca_;
  Time landing_ = kNever;
};

}  // namespace mlx5_model
