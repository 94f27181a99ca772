// SPDX-License-Identifier: GPL-2.0
// What the NIC's first access to an ODP region costs the kernel. The measure is CPU time, which
// leaves out waiting for the NIC; under QEMU's -icount shift=0 a nanosecond is one instruction.
#pragma once

#include "bench/model/job.hpp"

namespace hmm_p2p::bench {

enum class page_source { absent, ram, gpu };

struct fault_case {
  page_source source = page_source::ram;
  bool huge_folios = false;
  std::uint64_t bytes = 0;
};

/// Times are medians over rounds, since a single round can be dearer or cheaper than the usual one.
/// The rest is from the worst round.
struct fault_cost {
  fault_case measured{};
  double fault_ns = 0;       ///< of kernel threads, during the first pass
  double register_ns = 0;    ///< of the caller, for the region before it has pages
  double deregister_ns = 0;  ///< of the caller, for the mapped region
  double kernel_bytes = 0;   ///< growth of slab, vmalloc and page tables
  count first_pass_faults{};
  count second_pass_faults{};
  std::uint64_t pages_on_gpu = 0;  ///< after both passes
};

struct fault_costs {
  host_info host{};
  std::optional<bool> odp_p2p{};
  unsigned rounds = 0;
  std::vector<fault_cost> costs{};
};

[[nodiscard]] std::string to_string(page_source source);

/// Leaves the kernel's switch as it is.
[[nodiscard]] fault_costs measure_fault_costs(device_choice devices,
                                              const std::vector<fault_case>& cases,
                                              unsigned rounds);

[[nodiscard]] std::string fault_costs_to_table(const fault_costs& all);

}  // namespace hmm_p2p::bench
