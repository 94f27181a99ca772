// SPDX-License-Identifier: GPL-2.0
#include "hca/key_table.hpp"

namespace mlx5_model {
namespace {

using Status = Translation::Status;

constexpr u64 kPageReadable = 1 << 0;
constexpr u64 kPageWritable = 1 << 1;
// In place of the first piece's key.
constexpr u32 kRepeatedBlock = 0x400;

Translation stopped(Status status) { return {status, {}}; }

Translation absent(u32 key, u64 address) { return {Status::absent, {key, address}}; }

u64 count_absent(const MemoryKey& key, u64 first, u64 needed) {
  constexpr u64 kMostCounted = 8;
  u64 run = 1;
  while (key.page_shift() == kPageShift && run < kMostCounted &&
         first + run < key.table().capacity() && (key.table()[first + run] & needed) == 0) {
    ++run;
  }
  return run;
}

Direction direction_of(Access access) {
  return access == Access::local_read || access == Access::remote_read ? Direction::read
                                                                       : Direction::write;
}

}  // namespace

MemoryKey* KeyTable::find_key(u32 key) const {
  MemoryKey* found = find(key >> 8);
  return found != nullptr && found->key() == key ? found : nullptr;
}

KeyInfo KeyTable::describe(u32 key) const {
  const MemoryKey* parent = find_key(key);
  if (parent == nullptr) return {};
  KeyInfo info{parent->flags(), 0, 0};
  if (!parent->is_indirect()) return info;
  parent->table().for_each_block([&](u64 first_word, u64 words) {
    for (u64 index = first_word / 2; index < (first_word + words) / 2; ++index) {
      const MemoryKey* child = find_key(parent->piece(index).key);
      // The memory scheme fills the gaps with a key that nothing can ever map.
      if (child == nullptr || !child->in_use() || !child->allows_umr()) continue;
      ++info.children;
      if ((child->flags() & kKeyAts) != 0) ++info.ats_children;
    }
  });
  return info;
}

Translation KeyTable::translate(std::span<const Segment> list, u64 offset, u64 size,
                                const Accessor& accessor, Access access, Extents& extents,
                                Bounds bounds) const {
  extents.clear();
  const Walk state{accessor, direction_of(access), extents};
  for (const Segment& segment : list) {
    if (size == 0) break;
    if (offset >= segment.size) {
      offset -= segment.size;
      continue;
    }
    const u64 rest = segment.size - offset;
    const u64 now = std::min(size, rest);
    if (segment.inline_data != nullptr) {
      extents.append({Target::ram, segment.inline_data + offset, now, 0});
    } else {
      const MemoryKey* key = find_key(segment.key);
      const bool whole = bounds == Bounds::whole_segment;
      const u64 first = segment.address + (whole ? 0 : offset);
      if (key == nullptr || !key->permits(accessor, access, first, whole ? segment.size : now)) {
        return stopped(Status::denied);
      }
      const u64 before = extents.size();
      Translation result = walk(state, *key, segment.address + offset, now, 0);
      if (result.status != Status::done) {
        const u64 translated = extents.size() - before;
        result.absent.bytes_wanted = rest - translated;
        result.absent.outer_key = segment.key;
        result.absent.outer_address = segment.address + offset + translated;
        // The rest of the segment is still offered, but no page past the key can be demanded.
        const u64 page = result.absent.outer_address & ~low_bits(kPageShift);
        for (u64& run = result.absent.run; !whole && run > 1; --run) {
          if (key->permits(accessor, access, page + (run - 1) * kPageSize, 1)) break;
        }
        return result;
      }
    }
    size -= now;
    offset = 0;
  }
  return {};
}

Translation KeyTable::walk(const Walk& walk, const MemoryKey& key, u64 address, u64 size,
                           unsigned depth) const {
  if (key.is_indirect()) return walk_pieces(walk, key, address, size, depth);
  if (key.mode() == MemoryKey::Mode::pages) return walk_pages(walk, key, address, size);
  const bool resolved = fabric_.resolve(address, size, walk.direction, walk.extents);
  return stopped(resolved ? Status::done : Status::unreadable);
}

Translation KeyTable::walk_pages(const Walk& walk, const MemoryKey& key, u64 address,
                                 u64 size) const {
  const unsigned shift = key.page_shift();
  if (shift < kPageShift) return stopped(Status::denied);
  const u64 needed = walk.direction == Direction::write ? kPageWritable : kPageReadable;
  while (size > 0) {
    const u64 index = (address >> shift) - (key.start() >> shift);
    if (index >= key.table().capacity()) return stopped(Status::denied);
    const u64 entry = key.table()[index];
    if ((entry & needed) == 0) {
      Translation result = absent(key.key(), address);
      result.absent.run = count_absent(key, index, needed);
      return result;
    }

    const u64 offset = address & low_bits(shift);
    const u64 now = std::min(size, (u64{1} << shift) - offset);
    const u64 page = entry & ~low_bits(kPageShift);
    if (!fabric_.resolve(page + offset, now, walk.direction, walk.extents)) {
      return stopped(Status::unreadable);
    }
    address += now;
    size -= now;
  }
  return {};
}

Translation KeyTable::walk_pieces(const Walk& walk, const MemoryKey& key, u64 address, u64 size,
                                  unsigned depth) const {
  const bool fixed = key.mode() == MemoryKey::Mode::fixed_indirect;
  const unsigned shift = key.page_shift();
  if (depth == kMaxIndirection || (fixed && shift < kPageShift)) return stopped(Status::denied);

  if (!fixed && key.piece(0).key == kRepeatedBlock) {
    return walk_interleaved(walk, key, address, size, depth);
  }

  // Unlike pages, pieces count from the key's very start. UCX shifts its atomic keys that way.
  u64 offset = (address - key.start()) & low_bits(fixed ? shift : 64);
  for (u64 index = fixed ? (address - key.start()) >> shift : 0; size > 0; ++index) {
    if (index >= key.piece_count()) return stopped(Status::denied);
    const MemoryKey::Piece piece = key.piece(index);
    const u64 piece_size = fixed ? u64{1} << shift : piece.size;
    if (piece_size == 0) return stopped(Status::denied);
    if (offset >= piece_size) {
      offset -= piece_size;
      continue;
    }
    if (piece.key == kNullKey) return absent(key.key(), address);

    const u64 now = std::min(size, piece_size - offset);
    const Translation result = descend(walk, piece.key, piece.address + offset, now, depth + 1);
    if (result.status != Status::done) return result;
    address += now;
    size -= now;
    offset = 0;
  }
  return {};
}

// The first entry has the bytes of a round, the number of rounds and that of the other entries.
// Each of those gives a few bytes to every round, and then moves on by its stride.
Translation KeyTable::walk_interleaved(const Walk& walk, const MemoryKey& key, u64 address,
                                       u64 size, unsigned depth) const {
  const MemoryKey::Piece block = key.piece(0);
  const u64 entries = block.address & low_bits(16);
  if (block.size == 0 || entries >= key.piece_count()) return stopped(Status::denied);

  u64 offset = (address - key.start()) % block.size;
  for (u64 round = (address - key.start()) / block.size; size > 0; ++round) {
    if (round >= block.address >> 32) return stopped(Status::denied);
    const u64 size_before = size;
    for (u64 index = 1; index <= entries && size > 0; ++index) {
      const MemoryKey::Piece piece = key.piece(index);
      const u64 stride = piece.size >> 16;
      const u64 bytes = piece.size & low_bits(16);
      if (bytes == 0) return stopped(Status::denied);
      if (offset >= bytes) {
        offset -= bytes;
        continue;
      }
      const u64 now = std::min(size, bytes - offset);
      const Translation result =
          descend(walk, piece.key, piece.address + round * stride + offset, now, depth + 1);
      if (result.status != Status::done) return result;
      size -= now;
      offset = 0;
    }
    if (size == size_before) return stopped(Status::denied);
  }
  return {};
}

// The outermost key grants remote access. The keys under it need only allow the DMA.
Translation KeyTable::descend(const Walk& state, u32 key, u64 address, u64 size,
                              unsigned depth) const {
  const MemoryKey* child = find_key(key);
  const Access access =
      state.direction == Direction::write ? Access::local_write : Access::local_read;
  if (child == nullptr || !child->permits(state.accessor, access, address, size)) {
    return stopped(Status::denied);
  }
  return walk(state, *child, address, size, depth);
}

}  // namespace mlx5_model
