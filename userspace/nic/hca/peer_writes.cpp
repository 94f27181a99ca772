// SPDX-License-Identifier: GPL-2.0
#include "hca/peer_writes.hpp"

#include "hca/hca.hpp"

namespace mlx5_model {

PeerWrites::PeerWrites(Hca& hca) : hca_(hca) {
  if (!may_be_queued()) return;
  hca.fabric.queue_peer_writes_if([this] {
    constexpr u64 kPromptOdds = 4;
    if (!hca_.settings.breaks_fence &&
        hca_.hostility.below(Counter::queued_peer_writes, kPromptOdds) == 0) {
      return false;
    }
    landing_ = hca_.now() + kLongestFlight;
    return true;
  });
}

bool PeerWrites::may_be_queued() const {
  return hca_.hostility.is_on() || hca_.settings.breaks_fence;
}

void PeerWrites::fence() {
  if (!hca_.settings.breaks_fence) land();
}

void PeerWrites::land() {
  hca_.fabric.land_peer_writes();
  landing_ = kNever;
}

void PeerWrites::run() {
  if (landing_ <= hca_.now()) land();
}

}  // namespace mlx5_model
