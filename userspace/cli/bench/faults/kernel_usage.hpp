// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <functional>

namespace hmm_p2p::bench {

struct cpu_time {
  double caller_ns = 0;
  double kernel_threads_ns = 0;  ///< of all together
  double workers_ns = 0;  ///< of the work queues' alone; mlx5 serves faults and commands in them

  [[nodiscard]] double with_workers_ns() const { return caller_ns + workers_ns; }
};

/// Counts on after `step` returns, until the kernel threads that it woke have nothing left to do.
[[nodiscard]] cpu_time cpu_time_of(const std::function<void()>& step);

/// Slab, vmalloc and page tables.
[[nodiscard]] double kernel_memory_bytes();

}  // namespace hmm_p2p::bench
