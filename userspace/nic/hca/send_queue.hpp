// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "hca/queue_buffer.hpp"
#include "hca/send_wqe.hpp"

namespace mlx5_model {

// A ring of 64-byte blocks. The doorbell only wakes its owner; the record says what is posted.
class SendQueue {
 public:
  enum class Fetch { empty, fetched, broken };

  SendQueue(Fabric& fabric, QueueBuffer buffer, u64 start, unsigned log_size, u64 doorbell_record)
      : fabric_(fabric),
        buffer_(std::move(buffer)),
        start_(start),
        log_size_(log_size),
        doorbell_record_(doorbell_record) {}

  // Takes the next entry out. One that cannot be read takes all that is posted with it.
  [[nodiscard]] Fetch fetch(SendWqe& wqe);
  [[nodiscard]] u16 last_index() const { return last_index_; }
  void rewind() { head_ = tail_ = 0; }

 private:
  [[nodiscard]] bool read_block(SendWqe& wqe, u32 index) const;

  Fabric& fabric_;
  QueueBuffer buffer_;
  u64 start_;
  unsigned log_size_;
  u64 doorbell_record_;
  u16 last_index_ = 0;
  u16 head_ = 0;
  u16 tail_ = 0;
};

}  // namespace mlx5_model
