// SPDX-License-Identifier: GPL-2.0
// What is measured. A workload is one tool, size, depth, touch rate and mode. A group is the
// workloads that differ only in mode, and so are compared.
#pragma once

#include "run/touch_rate.hpp"
#include "support/size.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace hmm_p2p::bench {

enum class memory_mode { odp_p2p, odp_migrate, dmabuf, host, staged };
enum class operation { write_bw, read_bw, send_bw, read_lat };

inline constexpr std::array all_modes{memory_mode::odp_p2p, memory_mode::odp_migrate,
                                      memory_mode::dmabuf, memory_mode::host, memory_mode::staged};
inline constexpr std::array all_operations{operation::write_bw, operation::read_bw,
                                           operation::send_bw, operation::read_lat};

inline constexpr std::uint64_t largest_message = 1024 * mib;
inline constexpr unsigned default_depth = 128;  // perftest's
inline constexpr unsigned largest_depth = 15'000;

[[nodiscard]] std::string to_string(memory_mode mode);
/// The name of perftest's program.
[[nodiscard]] std::string to_string(operation op);
[[nodiscard]] memory_mode parse_mode(std::string_view text);
/// Takes "ib_write_bw" or "staged_write_bw".
[[nodiscard]] operation parse_operation(std::string_view text);

struct workload {
  using transfer = std::tuple<operation, std::uint64_t, unsigned>;

  [[nodiscard]] transfer its_transfer() const { return {op, bytes, depth}; }
  [[nodiscard]] bool is_latency() const { return op == operation::read_lat; }
  [[nodiscard]] bool uses_gpu() const { return mode != memory_mode::host; }
  [[nodiscard]] std::string tool() const;
  [[nodiscard]] std::string touch_name() const { return uses_gpu() ? touch.to_string() : "none"; }
  [[nodiscard]] std::string unit() const { return is_latency() ? "us" : "MiB/s"; }
  [[nodiscard]] std::string to_string() const;
  /// `host` has no touch rate, and is in the group of each.
  [[nodiscard]] bool compares_with(const workload& other) const;

  bool operator==(const workload&) const = default;

  operation op = operation::write_bw;
  std::uint64_t bytes = 0;
  unsigned depth = 1;
  run::touch_rate touch = run::touch_once;
  memory_mode mode = memory_mode::host;
};

/// "GPU touching throughout"
[[nodiscard]] std::string touch_text(run::touch_rate rate);

}  // namespace hmm_p2p::bench
