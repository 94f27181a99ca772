// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>

#include "base/counters.hpp"
#include "hca/translation_table.hpp"

namespace mlx5_model {

enum class Access { local_read, local_write, remote_read, remote_write, remote_atomic };

// The queue on whose behalf a key is used.
struct Accessor {
  u32 pd;
  u32 qpn;
};

class MemoryKey {
 public:
  enum class Mode : u8 {
    physical = 0,
    pages = 1,           // MTT: a bus address with read and write bits for each page
    indirect = 2,        // KLM: a byte count, a key and an address for each piece
    fixed_indirect = 3,  // KSM: the same, with pieces of one size
  };

  // An entry of an indirect key.
  struct Piece {
    u32 size;
    u32 key;
    u64 address;
  };

  static constexpr std::size_t kContextSize = 64;
  static constexpr u64 kOctword = 16;

  MemoryKey(u32 index, Counters& counters, ConstBytes create_command);
  MemoryKey(const MemoryKey&) = delete;
  MemoryKey& operator=(const MemoryKey&) = delete;
  ~MemoryKey();

  [[nodiscard]] u32 key() const { return key_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] u32 pd() const { return pd_; }
  [[nodiscard]] bool in_use() const { return in_use_; }
  [[nodiscard]] u64 start() const { return start_; }
  [[nodiscard]] unsigned page_shift() const { return page_shift_; }
  [[nodiscard]] bool is_indirect() const { return mode_ >= Mode::indirect; }
  [[nodiscard]] bool is_usable_by(u32 qpn) const;
  [[nodiscard]] bool allows_umr() const;
  [[nodiscard]] bool allows_remote_invalidation() const;
  [[nodiscard]] u64 flags() const;  // KeyFlag
  [[nodiscard]] ConstBytes context() const { return context_; }

  [[nodiscard]] bool permits(const Accessor& accessor, Access access, u64 address, u64 size) const;

  [[nodiscard]] TranslationTable& table() { return table_; }
  [[nodiscard]] const TranslationTable& table() const { return table_; }
  [[nodiscard]] u64 piece_count() const { return table_.capacity() / 2; }
  [[nodiscard]] Piece piece(u64 index) const;

  // Takes the fields that a UMR's mask names.
  void modify(u64 mask, ConstBytes context);
  void invalidate();

 private:
  void decode();
  void count(int change);

  Counters& counters_;
  std::array<u8, kContextSize> context_{};
  TranslationTable table_;
  u32 key_;
  Mode mode_ = Mode::physical;
  bool in_use_ = false;
  u32 pd_ = 0;
  u64 start_ = 0;
  unsigned page_shift_ = 0;
};

}  // namespace mlx5_model
