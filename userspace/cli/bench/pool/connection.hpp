// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/pool/peer.hpp"

#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/nic_model.hpp>

namespace hmm_p2p::bench::pool {

/// The pool's end of a loopback connection to a peer. At most one transfer is under way.
class connection {
 public:
  connection(const device& nic, gpu& graphics, std::uint64_t block_bytes);

  /// For the pool's regions.
  [[nodiscard]] const protection_domain& pd() const { return pd_; }
  [[nodiscard]] const peer& far_end() const { return peer_; }

  /// Waits for the transfer that is under way, and then until the peer has the notice.
  void send(const notice& news);

  void start_write(block_id block);
  void start_read(block_id block);
  /// Afterwards the GPU sees all that the peer wrote.
  void finish_transfer();

  /// These two are the NIC model's counts, and empty for a card. The peer's own RAM is left out.
  [[nodiscard]] std::optional<std::uint64_t> nic_faults() const;
  [[nodiscard]] std::optional<std::uint64_t> payload_bytes_through_ram() const;

 private:
  [[nodiscard]] nic_counters counters() const {
    return model_ ? model_->counters() : nic_counters{};
  }

  gpu& gpu_;
  buffer outbox_;
  protection_domain pd_;
  memory_region outbox_region_;
  completion_queue completions_;
  rc_queue_pair queue_;
  peer peer_;
  std::optional<nic_model> model_;
  nic_counters at_first_;
  nic_counters before_transfer_;
  /// While a transfer is under way, the counter that its side in the pool adds to if it is in RAM.
  std::uint64_t nic_counters::* pools_side_ = nullptr;
  std::uint64_t bytes_through_ram_ = 0;
};

}  // namespace hmm_p2p::bench::pool
