// SPDX-License-Identifier: GPL-2.0
// Turns a key and a virtual address into extents. Nothing is cached: each piece of a message is
// translated when it moves, so an invalidation is in force as soon as its UMR completes.
#pragma once

#include "device/fabric.hpp"
#include "hca/limits.hpp"
#include "hca/memory_key.hpp"
#include "hca/object_table.hpp"

namespace mlx5_model {

struct Segment {
  u64 address;
  u32 key;
  u32 size;
  u8* inline_data = nullptr;  // in a copy of the WQE; the key and address are then unused
};

// The first page that was absent, under the innermost key.
struct AbsentPage {
  u32 key = 0;
  u64 address = 0;
  u64 bytes_wanted = 0;  // from there to the end of the segment
  u32 outer_key = 0;     // the segment's own key, and the same place under it
  u64 outer_address = 0;
  u64 run = 1;  // absent pages in a row, as far as they were counted
};

// Why a translation stopped. The extents before that point are valid whatever it says.
struct Translation {
  enum class Status { done, absent, denied, unreadable };

  Status status = Status::done;
  AbsentPage absent;

  [[nodiscard]] bool failed() const {
    return status == Status::denied || status == Status::unreadable;
  }
};

// How much of a segment must lie within its key. A receive only offers room, and programs such as
// perftest offer more than they have registered.
enum class Bounds { whole_segment, bytes_moved };

class KeyTable : public ObjectTable<MemoryKey> {
 public:
  explicit KeyTable(Fabric& fabric) : ObjectTable(kFirstIndex, 1 << kLogMaxKeys), fabric_(fabric) {}

  // Null unless the variant in the low byte matches too.
  [[nodiscard]] MemoryKey* find_key(u32 key) const;
  [[nodiscard]] KeyInfo describe(u32 key) const;

  // Replaces `extents` with `size` bytes at `offset` in the list, which must be that long.
  [[nodiscard]] Translation translate(std::span<const Segment> list, u64 offset, u64 size,
                                      const Accessor& accessor, Access access, Extents& extents,
                                      Bounds bounds = Bounds::whole_segment) const;

 private:
  static constexpr u32 kFirstIndex = 0x10;

  struct Walk {
    const Accessor& accessor;
    Direction direction;
    Extents& extents;
  };

  [[nodiscard]] Translation walk(const Walk& walk, const MemoryKey& key, u64 address, u64 size,
                                 unsigned depth) const;
  [[nodiscard]] Translation walk_pages(const Walk& walk, const MemoryKey& key, u64 address,
                                       u64 size) const;
  [[nodiscard]] Translation walk_pieces(const Walk& walk, const MemoryKey& key, u64 address,
                                        u64 size, unsigned depth) const;
  [[nodiscard]] Translation walk_interleaved(const Walk& walk, const MemoryKey& key, u64 address,
                                             u64 size, unsigned depth) const;
  [[nodiscard]] Translation descend(const Walk& walk, u32 key, u64 address, u64 size,
                                    unsigned depth) const;

  Fabric& fabric_;
};

}  // namespace mlx5_model
