// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/peer.hpp"

#include <hmm_p2p/error.hpp>

#include <cstring>

namespace hmm_p2p::bench::pool {

peer::peer(const device& nic, std::uint64_t block_bytes, rc_queue_pair& pools_end)
    : memory_(allocate_system(page_size() + block_bytes)),
      pd_(nic),
      region_(memory_region::pinned(pd_, memory_.bytes(), IBV_ACCESS_LOCAL_WRITE)),
      completions_(nic),
      queue_(pd_, completions_, completions_) {
  expect_notice();
  connect(queue_, pools_end);
}

void peer::expect_notice() {
  queue_.post_receive(region_.local(memory_.bytes().first(sizeof(notice))));
}

void peer::take_notice() {
  completions_.next();
  notice news{};
  std::memcpy(&news, memory_.data(), sizeof(news));
  expect_notice();
  switch (news.about) {
    case notice::subject::new_key:
      keys_.insert(news.rkey);
      ++keys_received_;
      break;
    case notice::subject::dead_key:
      keys_.erase(news.rkey);
      break;
    case notice::subject::moved_block:
      ++moves_received_;
      [[fallthrough]];
    case notice::subject::new_block:
      blocks_[news.block] = {news.address, news.rkey};
      break;
  }
}

remote_address peer::find(block_id block) const {
  const auto found = blocks_.find(block);
  if (found == blocks_.end() || !keys_.contains(found->second.rkey)) {
    throw error(ENOKEY, "the peer has no address or no key for block " + std::to_string(block));
  }
  return found->second;
}

void peer::post_write(block_id block) { queue_.post_write(region_.local(payload()), find(block)); }

void peer::post_read(block_id block) { queue_.post_read(region_.local(payload()), find(block)); }

}  // namespace hmm_p2p::bench::pool
