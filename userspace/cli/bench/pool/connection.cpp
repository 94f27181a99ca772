// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/connection.hpp"

#include <cstring>

namespace hmm_p2p::bench::pool {

connection::connection(const device& nic, gpu& graphics, std::uint64_t block_bytes)
    : gpu_(graphics),
      outbox_(allocate_system(sizeof(notice))),
      pd_(nic),
      outbox_region_(memory_region::pinned(pd_, outbox_.bytes(), 0)),
      completions_(nic),
      queue_(pd_, completions_, completions_),
      peer_(nic, block_bytes, queue_),
      model_(nic_model::open(nic.info().name)),
      at_first_(counters()) {}

void connection::send(const notice& news) {
  finish_transfer();
  std::memcpy(outbox_.data(), &news, sizeof(news));
  queue_.post_send(outbox_region_.local(outbox_.bytes()));
  completions_.next();
  peer_.take_notice();
}

void connection::start_write(block_id block) {
  before_transfer_ = counters();
  peer_.post_write(block);
  pools_side_ = &nic_counters::payload_to_ram;
}

void connection::start_read(block_id block) {
  before_transfer_ = counters();
  peer_.post_read(block);
  pools_side_ = &nic_counters::payload_from_ram;
}

void connection::finish_transfer() {
  if (pools_side_ == nullptr) return;
  peer_.await_transfer();
  gpu_.flush_remote_writes();
  bytes_through_ram_ += (counters() - before_transfer_).*pools_side_;
  pools_side_ = nullptr;
}

std::optional<std::uint64_t> connection::nic_faults() const {
  return model_ ? std::optional((counters() - at_first_).page_faults) : std::nullopt;
}

std::optional<std::uint64_t> connection::payload_bytes_through_ram() const {
  return model_ ? std::optional(bytes_through_ram_) : std::nullopt;
}

}  // namespace hmm_p2p::bench::pool
