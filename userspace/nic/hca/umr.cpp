// SPDX-License-Identifier: GPL-2.0
#include "hca/umr.hpp"

#include "device/log.hpp"
#include "hca/hca.hpp"
#include "hca/send_wqe.hpp"

namespace mlx5_model {
namespace {

constexpr Field kInline = bit_at(0, 7);
constexpr Field kMustBeInUse = bit_at(0, 6);
constexpr Field kMustBeFree = bit_at(0, 5);
constexpr Field kHasOffset = bit_at(0, 4);
constexpr Field kMustOwnKey = bit_at(0, 3);
constexpr Field kOctwords = bytes_at(4, 2);
constexpr Field kOffsetLow = bytes_at(6, 2);
constexpr Field kMask = bytes_at(8, 8);
constexpr Field kOffsetHigh = bytes_at(16, 4);
constexpr Field kContext = bytes_at(48, MemoryKey::kContextSize);

Syndrome refuse(const Umr& umr, const char* reason, Syndrome syndrome) {
  trace("UMR of key %#x refused: %s", umr.key, reason);
  return syndrome;
}

const char* objection_to(const Umr& umr, const MemoryKey* key) {
  if (key == nullptr) return "no such key";
  if (!key->allows_umr()) return "the key does not allow it";
  if (!umr.privileged && key->pd() != umr.accessor.pd) return "another protection domain";
  if (get<bool>(umr.segments, kMustBeFree) && key->in_use()) return "the key is in use";
  if (get<bool>(umr.segments, kMustBeInUse) && !key->in_use()) return "the key is free";
  if (get<bool>(umr.segments, kMustOwnKey) && !key->is_usable_by(umr.accessor.qpn)) {
    return "the key is bound to another QP";
  }
  return nullptr;
}

bool is_aligned_update(const Umr& umr, u64 octword_offset) {
  constexpr u64 kAlignment = 64;
  const u64 source = get<bool>(umr.segments, kInline)
                         ? 0
                         : parse_pointer(tail(umr.segments, kContext.end_byte())).address;
  const u64 octwords = octword_offset | get(umr.segments, kOctwords);
  return (octwords * MemoryKey::kOctword | source) % kAlignment == 0;
}

bool fetch_entries(Hca& hca, const Umr& umr, Bytes entries) {
  const ConstBytes source = tail(umr.segments, kContext.end_byte());
  if (get<bool>(umr.segments, kInline)) {
    copy_bytes(entries, source);
    return source.size() >= entries.size();
  }
  Segment pointer = parse_pointer(source);
  if (pointer.size < entries.size()) return false;
  Extents extents;
  const Translation translation = hca.keys.translate({&pointer, 1}, 0, entries.size(), umr.accessor,
                                                     Access::local_read, extents);
  if (translation.status != Translation::Status::done) return false;
  Fabric::read(extents, entries);
  return true;
}

}  // namespace

Syndrome execute(Hca& hca, const Umr& umr) {
  if (umr.segments.size() < kContext.end_byte()) {
    return refuse(umr, "too short", Syndrome::local_operation);
  }
  MemoryKey* key = hca.keys.find(umr.key >> 8);
  if (const char* objection = objection_to(umr, key)) {
    return refuse(umr, objection, Syndrome::memory_window_bind);
  }

  std::vector<u8> entries(get(umr.segments, kOctwords) * MemoryKey::kOctword);
  if (!entries.empty()) {
    const u64 octword_offset = get<bool>(umr.segments, kHasOffset)
                                   ? get<u64>(umr.segments, kOffsetHigh) << kOffsetLow.width |
                                         get(umr.segments, kOffsetLow)
                                   : 0;
    const u64 first_word = octword_offset * (MemoryKey::kOctword / sizeof(u64));
    if (hca.hostility.is_on() && !is_aligned_update(umr, octword_offset)) {
      return refuse(umr, "not aligned to 64 bytes", Syndrome::local_operation);
    }
    if (!key->table().fits(first_word, entries.size() / sizeof(u64))) {
      return refuse(umr, "beyond the key's table", Syndrome::memory_window_bind);
    }
    if (!fetch_entries(hca, umr, entries)) {
      return refuse(umr, "cannot read the entries", Syndrome::local_protection);
    }
    key->table().store(first_word, entries);
  }
  key->modify(get<u64>(umr.segments, kMask), part(umr.segments, kContext));
  hca.peer_writes.fence();
  return Syndrome::none;
}

}  // namespace mlx5_model
