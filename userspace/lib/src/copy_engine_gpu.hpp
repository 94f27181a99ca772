// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

#include "copy_engine.hpp"
#include "memory_map.hpp"
#include "range_table.hpp"
#include "system_files.hpp"

#include <unistd.h>

#include <mutex>

namespace hmm_p2p {

/// A GPU that runs no shaders for us. Its copy engine makes every access to the caller's memory,
/// and the CPU makes patterns and sums in the engine's bounce buffer.
class copy_engine_gpu : public gpu {
 protected:
  using gpu::gpu;

  void require_own_process() const { require_opener(owner_, info().name); }
  void require_mapped(const_byte_span bytes, permission needed) const;

 private:
  /// Called once, at the first access.
  [[nodiscard]] virtual std::unique_ptr<copy_engine> start_engine() = 0;
  /// Lets the engine reach `bytes`, which the process has mapped or which are in a fixed range.
  virtual void prepare(const_byte_span bytes, placement where) = 0;
  /// What the engine reaches as it is.
  [[nodiscard]] virtual const range_table& fixed_ranges() const = 0;

  void do_touch(byte_span bytes, placement where) final;
  void do_fill(byte_span bytes, std::uint64_t seed, placement where) final;
  std::uint64_t do_checksum(const_byte_span bytes, placement where) final;
  void do_copy(byte_span to, const_byte_span from, placement where) final;
  void do_read(byte_span host, const_byte_span from, placement where) final;
  void do_write(byte_span to, const_byte_span host, placement where) final;

  using piece_handler = std::function<void(std::size_t offset, byte_span piece)>;

  void reach(const_byte_span bytes, permission needed, placement where);
  void store(byte_span to, const piece_handler& produce);
  void load(const_byte_span from, const piece_handler& consume);
  void copy_reached(byte_span to, const_byte_span from);
  /// The caller holds `mutex_`.
  copy_engine& engine();

  const pid_t owner_ = ::getpid();
  const memory_map map_;
  std::mutex mutex_;
  std::unique_ptr<copy_engine> engine_;
};

}  // namespace hmm_p2p
