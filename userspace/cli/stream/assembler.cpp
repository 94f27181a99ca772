// SPDX-License-Identifier: GPL-2.0
#include "stream/assembler.hpp"

#include <algorithm>

namespace hmm_p2p::stream {

void assembler::take(const packet& arrival) {
  if (!is_plausible(arrival) || !place(arrival)) {
    ++discarded_;
    handler_.release(arrival.cell);
  } else if (cells_.size() == payloads_.size()) {
    handler_.arrived(header_, payloads_);
    finish_frame();
  }
}

void assembler::give_up_before(std::uint64_t frame) {
  while (next_ < frame) {
    handler_.lost(next_);
    finish_frame();
  }
}

bool assembler::is_plausible(const packet& arrival) const noexcept {
  const packet_header& header = arrival.header;
  return header.frame >= next_ && header.frame - next_ < slots_ &&
         header.frame_size <= layout_.frame_size && header.offset < header.frame_size &&
         header.offset % layout_.payload_size == 0 &&
         arrival.payload.size() ==
             std::min<std::size_t>(layout_.payload_size, header.frame_size - header.offset);
}

bool assembler::place(const packet& arrival) {
  give_up_before(arrival.header.frame);
  if (cells_.empty()) {
    header_ = arrival.header;
    payloads_.assign(layout_.packets_in(header_.frame_size), {});
  }
  if (arrival.header.frame_size != header_.frame_size) return false;

  const_byte_span& payload = payloads_[arrival.header.offset / layout_.payload_size];
  if (!payload.empty()) return false;
  payload = arrival.payload;
  cells_.push_back(arrival.cell);
  return true;
}

void assembler::finish_frame() {
  for (const std::size_t cell : cells_) handler_.release(cell);
  cells_.clear();
  ++next_;
}

}  // namespace hmm_p2p::stream
