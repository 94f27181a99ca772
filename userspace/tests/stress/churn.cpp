// SPDX-License-Identifier: GPL-2.0
#include "churn.hpp"

#include <hmm_p2p/error.hpp>

#include "support/mirrored_buffer.hpp"
#include "support/system.hpp"

#include <sys/mman.h>

#include <thread>

namespace hmm_p2p::test {
namespace {

constexpr std::size_t writes = 16;
constexpr std::size_t write_size = 5000;
constexpr std::size_t written_size = writes * write_size;
constexpr std::size_t huge_victim_odds = 8;
constexpr std::size_t longest_head_start_us = 4000;
constexpr std::size_t most_misses_in_a_row = 1000;

template <typename Span>
Span slot(Span bytes, std::size_t index) {
  return bytes.subspan(index * write_size, write_size);
}

}  // namespace

struct churn::victim {
  buffer memory;
  std::optional<memory_region> region;

  [[nodiscard]] byte_span written() const { return memory.bytes().last(written_size); }
};

churn::churn(const adapter& on, gpu& owner, std::uint64_t seed)
    : adapter_(on),
      gpu_(owner),
      dice_(seed),
      source_(allocate_system(written_size, folio_size::small)),
      source_region_(memory_region::pinned(on.pd, source_.bytes())),
      link_(std::make_unique<loopback>(on)) {}

churn::victim churn::start_writes() {
  victim target{allocate_system(dice_.one_in(huge_victim_odds) ? huge_page_size : written_size),
                {}};
  target.region = memory_region::on_demand(adapter_.pd, target.memory.bytes());
  gpu_.migrate(target.memory.bytes());
  fill_pattern(source_.bytes(), dice_.roll());
  for (std::size_t i = 0; i < writes; ++i) {
    link_->requester.post_write(source_region_.local(slot(source_.bytes(), i)),
                                target.region->remote(slot(target.written(), i)));
  }
  std::this_thread::sleep_for(std::chrono::microseconds(dice_.below(longest_head_start_us)));
  return target;
}

std::size_t churn::finish_writes() {
  std::size_t succeeded = 0;
  for (std::size_t i = 0; i < writes; ++i) {
    ibv_wc completion{};
    if (link_->sends.wait({&completion, 1}).empty()) {
      throw error(ETIMEDOUT, "a write to memory that was taken away never completed");
    }
    if (completion.status == IBV_WC_SUCCESS) ++succeeded;
  }
  if (succeeded < writes) {
    link_ = std::make_unique<loopback>(adapter_);
    misses_in_a_row_ = 0;
  } else if (++misses_in_a_row_ == most_misses_in_a_row) {
    throw error(EAGAIN, "taking a buffer away never cuts its writes short");
  }
  return succeeded;
}

bool churn::unmap_under_traffic() {
  const victim target = start_writes();
  replace_mapping(target.memory.bytes(), PROT_NONE);

  // The VRAM that was just freed is the likeliest to be handed out next.
  mirrored_buffer successor(allocate_system(written_size));
  successor.fill_with(gpu_);
  const std::size_t succeeded = finish_writes();
  successor.verify_with(gpu_, successor.bytes());
  return succeeded < writes;
}

bool churn::deregister_under_traffic() {
  victim target = start_writes();
  target.region.reset();
  std::vector<std::byte> at_deregistration(written_size);
  gpu_.read(at_deregistration, target.written(), in_place);

  const std::size_t landed = finish_writes() * write_size;
  const std::uint64_t address = address_of(target.written());
  compare_bytes(const_byte_span(at_deregistration).first(landed), source_.bytes().first(landed),
                address, "the GPU, at deregistration,");
  compare_bytes(target.written(), at_deregistration, address, "the CPU, after deregistration,");
  return landed < written_size;
}

}  // namespace hmm_p2p::test
