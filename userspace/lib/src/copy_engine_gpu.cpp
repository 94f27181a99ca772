// SPDX-License-Identifier: GPL-2.0
#include "copy_engine_gpu.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/pattern.hpp>

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace hmm_p2p {
namespace {

void run_one(copy_engine& engine, const_byte_span to, const_byte_span from) {
  engine.run(std::array{transfer_request{address_of(to), address_of(from), to.size()}});
}

template <typename Byte>
std::span<Byte> piece_at(std::span<Byte> bytes, std::size_t offset) {
  return bytes.subspan(offset, std::min(copy_engine::largest_transfer, bytes.size() - offset));
}

}  // namespace

copy_engine& copy_engine_gpu::engine() {
  if (!engine_) engine_ = start_engine();
  return *engine_;
}

void copy_engine_gpu::require_mapped(const_byte_span bytes, permission needed) const {
  if (map_.allows(bytes, needed)) return;
  const char* action = needed == permission::write ? "write memory with " : "read memory with ";
  throw_errno(action + info().name, EFAULT);
}

// A GPU fault that the driver cannot resolve ends all of the process's work on the GPU.
void copy_engine_gpu::reach(const_byte_span bytes, permission needed, placement where) {
  require_own_process();
  if (!fixed_ranges().find(bytes)) require_mapped(bytes, needed);
  prepare(bytes, where);
}

void copy_engine_gpu::store(byte_span to, const piece_handler& produce) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t offset = 0; offset < to.size(); offset += copy_engine::largest_transfer) {
    const byte_span target = piece_at(to, offset);
    const byte_span piece = engine().bounce().first(target.size());
    produce(offset, piece);
    run_one(engine(), target, piece);
  }
}

void copy_engine_gpu::load(const_byte_span from, const piece_handler& consume) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t offset = 0; offset < from.size(); offset += copy_engine::largest_transfer) {
    const const_byte_span source = piece_at(from, offset);
    const byte_span piece = engine().bounce().first(source.size());
    run_one(engine(), piece, source);
    consume(offset, piece);
  }
}

void copy_engine_gpu::copy_reached(byte_span to, const_byte_span from) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t offset = 0; offset < to.size(); offset += copy_engine::largest_transfer) {
    run_one(engine(), piece_at(to, offset), piece_at(from, offset));
  }
}

void copy_engine_gpu::do_touch(byte_span bytes, placement where) {
  constexpr std::size_t word_size = 4;
  reach(bytes, permission::read, where);
  const const_byte_span pages = enclosing_pages(bytes);
  const std::scoped_lock lock(mutex_);
  const std::uint64_t sink = address_of(engine().bounce());
  std::vector<transfer_request> loads;
  for (std::size_t offset = 0; offset < pages.size(); offset += page_size()) {
    loads.push_back({sink + loads.size() * word_size, address_of(pages) + offset, word_size});
    if (loads.size() == copy_engine::most_transfers || offset + page_size() == pages.size()) {
      engine().run(loads);
      loads.clear();
    }
  }
}

void copy_engine_gpu::do_fill(byte_span bytes, std::uint64_t seed, placement where) {
  reach(bytes, permission::write, where);
  store(bytes, [seed](std::size_t offset, byte_span piece) {
    std::uint64_t word = 0;
    for (std::size_t at = 0; at < piece.size(); at += sizeof(word)) {
      word = htole64(pattern_word(seed, (offset + at) / sizeof(word)));
      std::memcpy(&piece[at], &word, std::min(sizeof(word), piece.size() - at));
    }
  });
}

std::uint64_t copy_engine_gpu::do_checksum(const_byte_span bytes, placement where) {
  reach(bytes, permission::read, where);
  std::uint64_t sum = 0;
  load(bytes, [&sum](std::size_t offset, byte_span piece) {
    // Each byte weighs `offset` more in the whole than in its piece.
    std::uint64_t unweighted = piece.size();
    for (const std::byte byte : piece) unweighted += std::to_integer<unsigned>(byte);
    sum += hmm_p2p::checksum(piece) + offset * unweighted;
  });
  return sum;
}

void copy_engine_gpu::do_copy(byte_span to, const_byte_span from, placement where) {
  reach(to, permission::write, where);
  reach(from, permission::read, where);
  copy_reached(to, from);
}

void copy_engine_gpu::do_read(byte_span host, const_byte_span from, placement where) {
  reach(from, permission::read, where);
  if (fixed_ranges().find(host) == fixed_memory::ram) return copy_reached(host, from);
  load(from, [host](std::size_t offset, byte_span piece) {
    std::memcpy(&host[offset], piece.data(), piece.size());
  });
}

void copy_engine_gpu::do_write(byte_span to, const_byte_span host, placement where) {
  reach(to, permission::write, where);
  if (fixed_ranges().find(host) == fixed_memory::ram) return copy_reached(to, host);
  store(to, [host](std::size_t offset, byte_span piece) {
    std::memcpy(piece.data(), &host[offset], piece.size());
  });
}

}  // namespace hmm_p2p
