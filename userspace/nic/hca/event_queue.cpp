// SPDX-License-Identifier: GPL-2.0
#include "hca/event_queue.hpp"

#include "device/log.hpp"
#include "hca/command_error.hpp"
#include "hca/ifc.hpp"
#include "hca/limits.hpp"

namespace mlx5_model {
namespace {

constexpr std::size_t kMaxBacklog = 1 << 16;

ConstBytes eq_context_of(ConstBytes command) {
  return part(command, IFC(create_eq_in, eq_context_entry));
}

}  // namespace

EventQueue::EventQueue(u32 /*number*/, Fabric& fabric, Interrupts& interrupts, ConstBytes command)
    : interrupts_(interrupts),
      log_size_(get(eq_context_of(command), IFC(eqc, log_eq_size))),
      vector_(get(eq_context_of(command), IFC(eqc, intr))),
      subscriptions_(get<u64>(command, IFC(create_eq_in, event_bitmask[0]))),
      buffer_(
          fabric,
          {u64{sizeof(Event)} << log_size_, get(eq_context_of(command), IFC(eqc, log_page_size)),
           get(eq_context_of(command), IFC(eqc, page_offset))},
          tail(command, IFC(create_eq_in, pas))) {
  require(log_size_ <= kLogMaxEqSize, "event queue too large", CommandStatus::limit_exceeded);
  require(vector_ < kInterruptVectors, "no such interrupt vector");
}

bool EventQueue::subscribes_to(EventType type) const {
  return (subscriptions_ >> static_cast<unsigned>(type) & 1) != 0;
}

void EventQueue::post(const Event& event) {
  if (backlog_.size() == kMaxBacklog) {
    warn("an event was lost: the driver does not read its event queue");
    return;
  }
  backlog_.push_back(event);
  deliver();
}

void EventQueue::ring(u32 consumer, bool arm) {
  consumer_ = consumer;
  armed_ = armed_ || arm;
  deliver();
}

void EventQueue::deliver() {
  const auto unread = [this] { return (producer_ - consumer_) & kIndexMask; };
  for (; !backlog_.empty() && unread() >> log_size_ == 0; backlog_.pop_front(), ++producer_) {
    Event& event = backlog_.front();
    put(event.bytes, Event::kOwner, producer_ >> log_size_);
    buffer_.publish((producer_ & low_bits(log_size_)) * sizeof(Event), event.bytes);
  }
  if (armed_ && unread() != 0) {
    armed_ = false;
    interrupts_.raise(vector_);
  }
}

}  // namespace mlx5_model
