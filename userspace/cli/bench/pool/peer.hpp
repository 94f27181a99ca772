// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/pool/settings.hpp"

#include <hmm_p2p/queue_pair.hpp>

#include <unordered_map>
#include <unordered_set>

namespace hmm_p2p::bench::pool {

/// What the pool sends to its peer.
struct notice {
  enum class subject : std::uint32_t { new_key, dead_key, new_block, moved_block };

  subject about;
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;  ///< of the block, as is the next
  block_id block = 0;
};

/// The server that reads and writes the pool's blocks, one at a time, from its own pinned RAM. It
/// knows only what arrives at its queue pair.
class peer {
 public:
  peer(const device& nic, std::uint64_t block_bytes, rc_queue_pair& pools_end);

  /// Waits for the notice that the pool has sent.
  void take_notice();
  [[nodiscard]] std::uint64_t keys_received() const { return keys_received_; }
  [[nodiscard]] std::uint64_t moves_received() const { return moves_received_; }

  /// What a write sends, and where a read lands.
  [[nodiscard]] byte_span payload() const { return memory_.bytes().subspan(page_size()); }
  void post_write(block_id block);
  void post_read(block_id block);
  void await_transfer() { completions_.next(); }

 private:
  void expect_notice();
  [[nodiscard]] remote_address find(block_id block) const;

  buffer memory_;  ///< a page for notices, and the payload
  protection_domain pd_;
  memory_region region_;
  completion_queue completions_;
  rc_queue_pair queue_;
  std::unordered_set<std::uint32_t> keys_;
  std::unordered_map<block_id, remote_address> blocks_;
  std::uint64_t keys_received_ = 0;
  std::uint64_t moves_received_ = 0;
};

}  // namespace hmm_p2p::bench::pool
