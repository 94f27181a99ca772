// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <vector>

#include "device/clock.hpp"
#include "hca/key_table.hpp"
#include "hca/queue_buffer.hpp"

namespace mlx5_model {

// Receives posted to a failed queue are flushed too, and nothing announces them.
inline constexpr Duration kFlushInterval = std::chrono::milliseconds(50);

struct ReceiveWqe {
  u16 index = 0;
  u16 next_index = 0;
  u64 size = 0;
  std::vector<Segment> segments;
};

// Posted receives. Posting rings no doorbell: the queue reads its record when a message arrives.
class ReceiveQueue {
 public:
  struct Shape {
    unsigned log_size;
    unsigned log_stride;
    bool headed = false;  // each entry starts with a header, as in a shared queue
    bool linked = false;  // and that names the next

    [[nodiscard]] u64 bytes() const { return u64{1} << log_size << log_stride; }
  };

  ReceiveQueue(Fabric& fabric, const Shape& shape, QueueBuffer buffer, u64 doorbell_record);

  [[nodiscard]] u16 posted() const;
  // Reads the next entry and leaves it in the queue. False if there is none.
  [[nodiscard]] bool peek(ReceiveWqe& wqe) const;
  void pop(const ReceiveWqe& wqe);
  void rewind() { head_ = taken_ = 0; }

 private:
  Fabric& fabric_;
  Shape shape_;
  QueueBuffer buffer_;
  u64 doorbell_record_;
  u16 head_ = 0;
  u16 taken_ = 0;
};

}  // namespace mlx5_model
