// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>
#include <deque>

#include "device/interrupts.hpp"
#include "hca/queue_buffer.hpp"

namespace mlx5_model {

enum class EventType : u8 {
  completion = 0x00,
  communication_established = 0x02,
  cq_error = 0x04,
  qp_fatal = 0x05,
  command = 0x0a,
  page_fault = 0x0c,
  qp_invalid_request = 0x10,
  qp_access_error = 0x11,
  last_wqe_reached = 0x13,
  srq_limit = 0x14,
};

struct Event {
  static constexpr Field kType = bytes_at(1, 1);
  static constexpr Field kSubtype = bytes_at(3, 1);
  static constexpr Field kQueueNumber = bytes_at(56, 4);
  static constexpr Field kOwner = bit_at(63, 0);

  explicit Event(EventType type) { put(bytes, kType, type); }
  Event(EventType type, u32 queue) : Event(type) { put(bytes, kQueueNumber, queue); }

  [[nodiscard]] EventType type() const { return get<EventType>(bytes, kType); }

  std::array<u8, 64> bytes{};
};

class EventQueue {
 public:
  EventQueue(u32 number, Fabric& fabric, Interrupts& interrupts, ConstBytes create_command);

  [[nodiscard]] bool subscribes_to(EventType type) const;
  void post(const Event& event);
  void ring(u32 consumer, bool arm);

 private:
  void deliver();

  Interrupts& interrupts_;
  unsigned log_size_;
  u32 vector_;
  u64 subscriptions_;
  QueueBuffer buffer_;
  std::deque<Event> backlog_;  // waits for room
  u32 producer_ = 0;
  u32 consumer_ = 0;
  bool armed_ = false;
};

}  // namespace mlx5_model
