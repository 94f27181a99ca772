// SPDX-License-Identifier: GPL-2.0
// What the NIC's faults on an ODP region cost the kernel. The measure is CPU time, which
// leaves out waiting for the NIC; under QEMU's -icount shift=0 a nanosecond is one instruction.
#pragma once

#include "bench/model/job.hpp"

namespace hmm_p2p::bench {

enum class page_source { absent, ram, gpu };

inline constexpr std::uint64_t largest_write = 4 * mib;

/// How the cases of one run use their regions.
struct region_use {
  bool implicit = false;
  bool scattered = false;  ///< no two pages in a row are neighbours in physical memory
  bool repeated = false;   ///< the pages are discarded, and the NIC faults on new ones
  std::uint64_t write_bytes = largest_write;
};

struct fault_case {
  page_source source = page_source::ram;
  bool huge_folios = false;
  std::uint64_t bytes = 0;
  region_use use{};
};

/// The steps of one round. Each includes the work that it left to the kernel's work queues.
struct step_times {
  double register_ns = 0;
  double fault_ns = 0;
  double discard_ns = 0;  ///< MADV_DONTNEED, with the invalidation of the NIC's entries
  double refault_ns = 0;
  double deregister_ns = 0;
  double bare_discard_ns = 0;  ///< MADV_DONTNEED of such pages in no region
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
  count refaults{};
  std::uint64_t pages_on_gpu = 0;  ///< after the last pass
  std::vector<step_times> rounds{};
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
