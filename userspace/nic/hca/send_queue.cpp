// SPDX-License-Identifier: GPL-2.0
#include "hca/send_queue.hpp"

namespace mlx5_model {

bool SendQueue::read_block(SendWqe& wqe, u32 index) const {
  const u64 slot = (head_ + index) & low_bits(log_size_);
  return buffer_.read(start_ + slot * SendWqe::kBlockSize, wqe.block(index));
}

SendQueue::Fetch SendQueue::fetch(SendWqe& wqe) {
  if (head_ == tail_) {
    tail_ = static_cast<u16>(fabric_.load_be32(doorbell_record_).value_or(tail_));
  }
  const u16 posted = tail_ - head_;
  if (posted == 0) return Fetch::empty;

  last_index_ = head_;
  bool intact = read_block(wqe, 0) && wqe.block_count() <= posted;
  for (u32 i = 1; intact && i < wqe.block_count(); ++i) intact = read_block(wqe, i);
  head_ += intact ? wqe.block_count() : posted;
  return intact ? Fetch::fetched : Fetch::broken;
}

}  // namespace mlx5_model
