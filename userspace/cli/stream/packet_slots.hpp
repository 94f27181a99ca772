// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "stream/protocol.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace hmm_p2p::stream {

/// Chooses the cell of each Ethernet receive.
///
/// A packet that is longer than its receive fails the whole queue, and what comes until the queue
/// is restarted is lost uncounted. So each receive starts at its own cell and runs on over the next
/// ones, far enough for any packet. The ring has that many more cells than there are receives, so
/// that a long packet spills only where later packets will land, never on one that waits to be
/// checked. The NIC's writes must keep their order for that.
class packet_slots {
 public:
  /// The longest packet that a capture can hold. A card's are far shorter.
  static constexpr std::size_t longest_packet = 262'144;

  packet_slots(std::uint32_t count, std::size_t packet_size)
      : count_(count), spill_((longest_packet - 1) / std::max(packet_size, cell_alignment)) {}

  /// The receives that may be posted, or hold a packet, at one time.
  [[nodiscard]] std::uint32_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t cells_per_receive() const noexcept { return 1 + spill_; }
  /// The last cells start no receive, and only take what spills.
  [[nodiscard]] std::size_t cells() const noexcept { return count_ + 2 * spill_; }
  [[nodiscard]] std::size_t next_cell() noexcept { return posted_++ % (count_ + spill_); }

 private:
  std::uint32_t count_;
  std::size_t spill_;
  std::uint64_t posted_ = 0;
};

}  // namespace hmm_p2p::stream
