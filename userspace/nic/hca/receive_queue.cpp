// SPDX-License-Identifier: GPL-2.0
#include "hca/receive_queue.hpp"

#include "hca/send_wqe.hpp"

namespace mlx5_model {
namespace {

constexpr Field kNextIndex = bytes_at(2, 2);

}  // namespace

ReceiveQueue::ReceiveQueue(Fabric& fabric, const Shape& shape, QueueBuffer buffer,
                           u64 doorbell_record)
    : fabric_(fabric),
      shape_(shape),
      buffer_(std::move(buffer)),
      doorbell_record_(doorbell_record) {
  const u64 stride = u64{1} << shape.log_stride;
  require(stride >= kSegmentSize && stride <= kMaxReceiveWqeSize, "bad size of a receive entry");
  require(shape.log_size <= kLogMaxQueueSize, "receive queue too large",
          CommandStatus::limit_exceeded);
}

u16 ReceiveQueue::posted() const {
  return static_cast<u16>(fabric_.load_be32(doorbell_record_).value_or(taken_) - taken_);
}

bool ReceiveQueue::peek(ReceiveWqe& wqe) const {
  std::array<u8, kMaxReceiveWqeSize> storage;
  const Bytes entry = Bytes(storage).first(u64{1} << shape_.log_stride);
  const u64 slot = head_ & low_bits(shape_.log_size);
  if (posted() == 0 || !buffer_.read(slot << shape_.log_stride, entry)) return false;

  wqe.index = shape_.linked ? slot : head_;
  wqe.next_index = shape_.linked ? get<u16>(entry, kNextIndex) : head_ + 1;
  wqe.size = 0;
  wqe.segments.clear();
  for (Bytes rest = tail(entry, shape_.headed ? kSegmentSize : 0); !rest.empty();
       rest = rest.subspan(kSegmentSize)) {
    const Segment segment = parse_pointer(rest);
    if (segment.key == kEndOfScatterListKey) break;
    wqe.segments.push_back(segment);
    wqe.size += segment.size;
  }
  return true;
}

void ReceiveQueue::pop(const ReceiveWqe& wqe) {
  head_ = wqe.next_index;
  ++taken_;
}

}  // namespace mlx5_model
