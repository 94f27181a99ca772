// SPDX-License-Identifier: GPL-2.0
#include "ethernet/ethernet_port.hpp"

#include "hca/hca.hpp"

namespace mlx5_model {
namespace {

constexpr unsigned kPacketsPerTurn = 64;

// The driver shows a queue's number as its QP's, so the two kinds must not collide.
constexpr u32 kFirstQueue = 0xc00000;
constexpr u32 kMaxObjects = 1 << kLogMaxEthernetObjects;

}  // namespace

EthernetPort::EthernetPort(Hca& hca, Capture capture)
    : transport_domains(1, 1 + kMaxObjects),
      counter_sets(1, 1 + kMaxCounterSets),
      queues(kFirstQueue, kFirstQueue + kMaxObjects),
      receivers(1, 1 + kMaxObjects),
      tables(1, 1 + kMaxObjects),
      hca_(hca),
      capture_(std::move(capture)) {}

void EthernetPort::reset() {
  root_table.reset();
  tables.clear();
  receivers.clear();
  queues.clear();
  counter_sets.clear();
  transport_domains.clear();
  update();
}

void EthernetPort::update() {
  const bool wanted = std::any_of(tables.begin(), tables.end(),
                                  [](const auto& entry) { return entry.second->has_receiver(); });
  if (!wanted) {
    replay_start_.reset();
  } else if (!replay_start_) {
    replay_start_ = hca_.now();
    next_packet_ = 0;
  }
  flush_failed_queues();
}

Time EthernetPort::next_arrival() const {
  if (!replay_start_ || next_packet_ == capture_.packets().size()) return kNever;
  return *replay_start_ + capture_.packets()[next_packet_].time;
}

Time EthernetPort::next_run() const { return std::min(next_arrival(), next_flush_); }

void EthernetPort::run() {
  for (unsigned i = 0; i < kPacketsPerTurn && next_arrival() <= hca_.now(); ++i) {
    steer(capture_.packets()[next_packet_++].bytes);
  }
  if (next_flush_ <= hca_.now()) flush_failed_queues();
}

// A packet only ever moves to a table of a higher level, so it cannot loop.
void EthernetPort::steer(Bytes packet) {
  const PacketHeaders headers = parse_headers(packet);
  const FlowTable* table = root_table ? tables.find(*root_table) : nullptr;
  while (table != nullptr) {
    const FlowTable::Rule* rule = table->match(headers);
    if (rule != nullptr) {
      for (const u32 receiver : rule->receivers) deliver(receiver, packet, rule->tag);
    }
    const std::optional<u32> number = rule != nullptr ? rule->next_table : table->table_on_miss();
    const FlowTable* next = number ? tables.find(*number) : nullptr;
    table = next != nullptr && next->level() > table->level() ? next : nullptr;
  }
}

void EthernetPort::deliver(u32 receiver, Bytes packet, u32 flow_tag) {
  const Receiver* target = receivers.find(receiver);
  if (target == nullptr) return;
  RawReceiveQueue& queue = *target->queue;
  const RawReceiveQueue::Outcome outcome = queue.receive(packet, flow_tag);
  if (outcome == RawReceiveQueue::Outcome::delivered) return;

  ++hca_.counters[Counter::dropped_datagrams];
  if (queue.has_failed()) next_flush_ = hca_.now();
  CounterSet* counters = counter_sets.find(queue.counter_set());
  if (outcome == RawReceiveQueue::Outcome::no_receive && counters != nullptr) {
    ++counters->out_of_buffer;
  }
}

void EthernetPort::flush_failed_queues() {
  next_flush_ = kNever;
  for (const auto& [number, queue] : queues) {
    if (!queue->has_failed()) continue;
    queue->flush();
    next_flush_ = hca_.now() + kFlushInterval;
  }
}

}  // namespace mlx5_model
