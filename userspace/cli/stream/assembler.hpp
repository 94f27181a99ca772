// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "stream/protocol.hpp"

#include <hmm_p2p/buffer.hpp>

#include <span>
#include <vector>

namespace hmm_p2p::stream {

struct packet {
  packet_header header;
  std::size_t cell = 0;
  const_byte_span payload;
};

/// Is told what became of each frame, exactly once and in order.
class frame_handler {
 public:
  virtual ~frame_handler() = default;

  virtual void arrived(const packet_header& frame, std::span<const const_byte_span> payloads) = 0;
  virtual void lost(std::uint64_t frame) = 0;
  /// A cell's payload is no longer needed.
  virtual void release(std::size_t cell) = 0;
};

/// Sorts packets into frames by their headers alone.
///
/// The NIC fills cells in the order of arrival, so after a lost datagram the frames no longer start
/// at the start of a slot. Packets may change places within a frame. The first packet of a later
/// frame ends the wait for all frames before it.
class assembler {
 public:
  assembler(frame_layout layout, std::uint32_t slots, frame_handler& handler)
      : layout_(layout), slots_(slots), handler_(handler) {}

  void take(const packet& arrival);
  /// Counts the unfinished frames before `frame` as lost.
  void give_up_before(std::uint64_t frame);

  /// The frames that have arrived or are lost.
  [[nodiscard]] std::uint64_t done() const noexcept { return next_; }
  /// Late, repeated or malformed packets.
  [[nodiscard]] std::uint64_t discarded() const noexcept { return discarded_; }

 private:
  [[nodiscard]] bool is_plausible(const packet& arrival) const noexcept;
  [[nodiscard]] bool place(const packet& arrival);
  void finish_frame();

  frame_layout layout_;
  std::uint32_t slots_;
  frame_handler& handler_;
  std::uint64_t next_ = 0;
  std::uint64_t discarded_ = 0;

  // Of frame `next_`.
  packet_header header_;
  std::vector<const_byte_span> payloads_;  // by offset; empty until it has arrived
  std::vector<std::size_t> cells_;         // by arrival
};

}  // namespace hmm_p2p::stream
