// SPDX-License-Identifier: GPL-2.0
// Builds send queue entries as libmlx5 does. The numbers are written out again on purpose: a wrong
// constant in the model must not be wrong here too.
#pragma once

#include <vector>

#include "hca/key_table.hpp"
#include "net/packet.hpp"

namespace mlx5_model::test {

enum class Opcode : u8 {
  nop = 0x00,
  send_invalidate = 0x01,
  write = 0x08,
  write_immediate = 0x09,
  send = 0x0a,
  send_immediate = 0x0b,
  read = 0x10,
  compare_swap = 0x11,
  fetch_add = 0x12,
  umr = 0x25,
};

enum UmrFlag : u8 { kUmrOffset = 0x10, kUmrIfFree = 0x20, kUmrIfInUse = 0x40, kUmrInline = 0x80 };

inline void put_pointer(Bytes to, const Segment& segment) {
  put(to, bytes_at(0, 4), segment.size);
  put(to, bytes_at(4, 4), segment.key);
  put(to, bytes_at(8, 8), segment.address);
}

inline void put_words(Bytes to, std::span<const u64> words) {
  for (std::size_t i = 0; i < words.size(); ++i) put(to, bytes_at(8 * i, 8), words[i]);
}

class Wqe {
 public:
  // Signaled.
  explicit Wqe(Opcode opcode, u32 immediate = 0) {
    const Bytes control = grow(16);
    put(control, bytes_at(3, 1), opcode);
    put(control, bytes_at(11, 1), 0x08);
    put(control, bytes_at(12, 4), immediate);
  }

  Wqe& unsignaled() { return flags(0); }
  Wqe& solicited() { return flags(0x0a); }

  Wqe& remote(const Segment& segment) {
    const Bytes remote = grow(16);
    put(remote, bytes_at(0, 8), segment.address);
    put(remote, bytes_at(8, 4), segment.key);
    return *this;
  }

  Wqe& operands(u64 swap_or_add, u64 compare = 0) {
    put_words(grow(16), std::array{swap_or_add, compare});
    return *this;
  }

  Wqe& datagram(u32 lid, u32 qpn, u32 qkey, bool grh = false) {
    const Bytes vector = grow(48);
    put(vector, bytes_at(0, 4), qkey);
    put(vector, bytes_at(8, 4), 0x80000000 | qpn);
    put(vector, bytes_at(14, 2), lid);
    put(vector, bytes_at(28, 4), grh ? 1 << 30 : 0);
    return *this;
  }

  Wqe& multicast(const Gid& group, u32 qkey) {
    datagram(0xc001, 0xffffff, qkey, true);
    copy_bytes(Bytes(bytes).last(group.size()), group);
    return *this;
  }

  Wqe& data(const Segment& segment) {
    put_pointer(grow(16), segment);
    return *this;
  }

  Wqe& inline_data(ConstBytes payload) {
    const Bytes segment = grow(4 + payload.size());
    put(segment, bytes_at(0, 4), 0x80000000 | payload.size());
    copy_bytes(segment.subspan(4), payload);
    return *this;
  }

  Wqe& umr(u8 umr_flags, u64 mask, ConstBytes context, u32 octword_offset = 0, u32 octwords = 0) {
    const Bytes control = grow(48);
    put(control, bytes_at(0, 1), umr_flags);
    put(control, bytes_at(4, 2), octwords);
    put(control, bytes_at(6, 2), octword_offset);
    put(control, bytes_at(8, 8), mask);
    put(control, bytes_at(16, 4), octword_offset >> 16);
    copy_bytes(grow(64), context);
    return *this;
  }

  Wqe& entries(std::span<const u64> words) {
    put_words(grow(words.size_bytes()), words);
    return *this;
  }

  std::vector<u8> bytes;

 private:
  Wqe& flags(u8 value) {
    bytes[11] = value;
    return *this;
  }

  Bytes grow(std::size_t size) {
    const std::size_t start = bytes.size();
    bytes.resize(start + divide_up(size, 16) * 16);
    bytes[7] = static_cast<u8>(bytes.size() / 16);
    return tail(bytes, start);
  }
};

}  // namespace mlx5_model::test
