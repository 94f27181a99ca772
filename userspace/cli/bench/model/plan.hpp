// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/workload.hpp"

#include <optional>

namespace hmm_p2p::bench {

/// Every combination of its axes.
struct matrix {
  std::vector<operation> operations{};
  std::vector<std::uint64_t> sizes{};
  std::vector<unsigned> depths{};
  std::vector<run::touch_rate> touches{};
  std::vector<memory_mode> modes{};
};

struct plan {
  std::vector<workload> workloads;
  unsigned rounds = 0;
  unsigned seconds = 1;
};

[[nodiscard]] std::vector<std::string> preset_names();

/// Each axis that `chosen` gives replaces the preset's. Without a preset it is "standard" if no
/// axis is given, and otherwise ib_write_bw, 64 KiB, both depths, infinite touching and all modes.
[[nodiscard]] plan make_plan(const std::optional<std::string>& preset, const matrix& chosen);

/// Indices into `workloads` for one round. Those that are compared run back to back, and take
/// turns to go first, so that drift in the machine falls on all modes alike.
[[nodiscard]] std::vector<std::size_t> round_order(const std::vector<workload>& workloads,
                                                   unsigned round);

}  // namespace hmm_p2p::bench
