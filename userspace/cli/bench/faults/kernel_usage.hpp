// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/types.h>

#include <map>

namespace hmm_p2p::bench {

[[nodiscard]] double own_cpu_ns();

/// Slab, vmalloc and page tables.
[[nodiscard]] double kernel_memory_bytes();

/// The CPU time of all kernel threads together, from its construction. mlx5 serves faults in them.
class kernel_thread_clock {
 public:
  kernel_thread_clock();

  [[nodiscard]] double elapsed_ns() const;

 private:
  std::map<pid_t, double> start_;
};

}  // namespace hmm_p2p::bench
