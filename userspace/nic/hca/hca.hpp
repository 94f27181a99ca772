// SPDX-License-Identifier: GPL-2.0
// The adapter: every object that the driver has created, and the units that they share. One thread
// runs it all, so a command or a doorbell never meets a transfer half way through a copy.
#pragma once

#include "hca/event_queue.hpp"
#include "hca/hostility.hpp"
#include "hca/key_table.hpp"
#include "hca/page_fault.hpp"
#include "hca/peer_writes.hpp"
#include "hca/port.hpp"
#include "hca/scheduler.hpp"
#include "hca/user_memory.hpp"
#include "settings.hpp"

namespace mlx5_model {

class CompletionQueue;
class QueuePair;
class SharedReceiveQueue;

class Hca {
 public:
  // The pages of BAR 0 below this one are not doorbell pages.
  static constexpr u32 kFirstUar = 16;

  Hca(Settings card, Counters& totals, Fabric& bus, Interrupts& vectors);
  Hca(const Hca&) = delete;
  Hca& operator=(const Hca&) = delete;
  ~Hca();

  // Destroys every object.
  void reset();

  void set_time(Time now) { now_ = now; }
  [[nodiscard]] Time now() const { return now_; }
  // Gives a turn to each queue that is due.
  void run();
  [[nodiscard]] Time next_run() const;

  [[nodiscard]] bool has_subscriber(EventType type) const;
  void post_event(const Event& event);

  [[nodiscard]] QueuePair* find_destination(const Endpoint& endpoint) const;
  [[nodiscard]] u64 new_serial() { return ++last_serial_; }

  const Settings settings;
  Counters& counters;
  Fabric& fabric;
  Interrupts& interrupts;
  Hostility hostility;
  PeerWrites peer_writes;
  Scheduler scheduler;
  PageFaultUnit page_faults;
  Port port;
  std::array<u8, 64> node_description{};
  u32 general_services_qpn = 0;

  ObjectTable<Handle> user_contexts;
  ObjectTable<UserMemory> umems;
  ObjectTable<Handle> uars;
  ObjectTable<Handle> pds;
  ObjectTable<EventQueue> eqs;
  KeyTable keys;
  ObjectTable<CompletionQueue> cqs;
  ObjectTable<SharedReceiveQueue> srqs;
  ObjectTable<QueuePair> qps;

 private:
  Time now_;
  u64 last_serial_ = 0;
};

}  // namespace mlx5_model
