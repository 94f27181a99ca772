// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/workload.hpp"

namespace hmm_p2p::bench {

using enum memory_mode;
using enum operation;
using run::touch_infinite;
using run::touch_once;

inline constexpr workload direct{write_bw, 64 * kib, 1, touch_infinite, odp_p2p};
inline constexpr workload migrating{write_bw, 64 * kib, 1, touch_infinite, odp_migrate};
inline constexpr workload latency{read_lat, 64 * kib, 1, touch_infinite, odp_p2p};

}  // namespace hmm_p2p::bench
