// SPDX-License-Identifier: GPL-2.0
// An Ethernet port that only receives. Its traffic is a capture, replayed at the recorded pace from
// the moment when a steering rule first leads to a queue, and again once all such rules have gone
// and another comes.
#pragma once

#include <optional>

#include "ethernet/capture.hpp"
#include "ethernet/flow_table.hpp"
#include "ethernet/raw_receive_queue.hpp"

namespace mlx5_model {

class EthernetPort {
 public:
  // Where rules send packets: what the firmware calls a TIR.
  struct Receiver {
    Receiver(u32 /*number*/, std::shared_ptr<RawReceiveQueue> target) : queue(std::move(target)) {}
    std::shared_ptr<RawReceiveQueue> queue;
  };

  struct CounterSet {
    explicit CounterSet(u32 /*number*/) {}
    u32 out_of_buffer = 0;
  };

  EthernetPort(Hca& hca, Capture capture);

  [[nodiscard]] const Capture& capture() const { return capture_; }

  void reset();
  // To be called after any command that changes what follows.
  void update();

  void run();
  [[nodiscard]] Time next_run() const;

  ObjectTable<Handle> transport_domains;
  ObjectTable<CounterSet> counter_sets;
  ObjectTable<RawReceiveQueue> queues;
  ObjectTable<Receiver> receivers;
  ObjectTable<FlowTable> tables;
  std::optional<u32> root_table;

 private:
  [[nodiscard]] Time next_arrival() const;
  void steer(Bytes packet);
  void deliver(u32 receiver, Bytes packet, u32 flow_tag);
  void flush_failed_queues();

  Hca& hca_;
  Capture capture_;
  std::optional<Time> replay_start_;
  std::size_t next_packet_ = 0;
  Time next_flush_ = kNever;
};

}  // namespace mlx5_model
