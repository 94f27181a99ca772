// SPDX-License-Identifier: GPL-2.0
#include "bench/faults/fault_cost.hpp"

#include "bench/ends/host_probe.hpp"
#include "bench/faults/kernel_usage.hpp"
#include "support/statistics.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <hmm_p2p/nic_model.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>
#include <hmm_p2p/queue_pair.hpp>
#include <hmm_p2p/residency.hpp>

#include <iostream>

namespace hmm_p2p::bench {
namespace {

constexpr std::uint64_t largest_write = 4 * mib;

/// Writes from pinned RAM over a loopback connection, and sleeps while it waits.
class loopback_writer {
 public:
  explicit loopback_writer(const device& nic)
      : source_(allocate_system(largest_write)),
        pd_(nic),
        region_(memory_region::pinned(pd_, source_.bytes())),
        completions_(nic),
        requester_(pd_, completions_, completions_),
        responder_(pd_, completions_, completions_),
        model_(nic_model::open(nic.info().name)) {
    connect(requester_, responder_);
  }

  [[nodiscard]] const protection_domain& pd() const { return pd_; }

  /// Returns the faults that the NIC raised.
  count write_over(const memory_region& target, const_byte_span bytes) {
    const std::uint64_t before = model_ ? model_->counters().page_faults : 0;
    while (!bytes.empty()) {
      const std::uint64_t length = std::min(bytes.size(), largest_write);
      requester_.post_write(region_.local(source_.bytes().first(length)),
                            target.remote(bytes.first(length)));
      completions_.next();
      bytes = bytes.subspan(length);
    }
    return model_ ? count(model_->counters().page_faults - before) : std::nullopt;
  }

 private:
  buffer source_;
  protection_domain pd_;
  memory_region region_;
  completion_queue completions_;
  rc_queue_pair requester_;
  rc_queue_pair responder_;
  std::optional<nic_model> model_;
};

void populate(const fault_case& wanted, byte_span bytes, gpu* graphics) {
  if (wanted.source == page_source::gpu) {
    const bool can_choose = graphics->info().has(gpu_capability::placement_control);
    graphics->touch(bytes, {.small_folios = can_choose && !wanted.huge_folios});
  } else if (wanted.source == page_source::ram) {
    for (std::size_t offset = 0; offset < bytes.size(); offset += page_size()) {
      bytes[offset] = std::byte{1};
    }
  }
}

fault_cost measure_once(loopback_writer& writer, const fault_case& wanted, gpu* graphics) {
  const buffer memory =
      allocate_system(wanted.bytes, wanted.huge_folios ? folio_size::huge : folio_size::small);
  fault_cost cost{.measured = wanted};
  const double memory_before = kernel_memory_bytes();

  // Registration maps the pages that are present, so it has to come before there are any.
  double start = own_cpu_ns();
  std::optional region = memory_region::on_demand(writer.pd(), memory.bytes());
  cost.register_ns = own_cpu_ns() - start;
  populate(wanted, memory.bytes(), graphics);

  const kernel_thread_clock kernel_threads;
  cost.first_pass_faults = writer.write_over(*region, memory.bytes());
  cost.fault_ns = kernel_threads.elapsed_ns();
  cost.kernel_bytes = kernel_memory_bytes() - memory_before;
  cost.second_pass_faults = writer.write_over(*region, memory.bytes());
  cost.pages_on_gpu = residency_of(memory.bytes()).device;

  start = own_cpu_ns();
  region.reset();
  cost.deregister_ns = own_cpu_ns() - start;
  return cost;
}

fault_cost summarise(const std::vector<fault_cost>& rounds) {
  fault_cost summary = rounds.front();
  for (const auto time :
       {&fault_cost::fault_ns, &fault_cost::register_ns, &fault_cost::deregister_ns}) {
    std::vector<double> times(rounds.size());
    std::ranges::transform(rounds, times.begin(), time);
    summary.*time = median(times);
  }
  for (const fault_cost& round : rounds) {
    summary.kernel_bytes = std::max(summary.kernel_bytes, round.kernel_bytes);
    summary.first_pass_faults = std::max(summary.first_pass_faults, round.first_pass_faults);
    summary.second_pass_faults = std::max(summary.second_pass_faults, round.second_pass_faults);
    summary.pages_on_gpu = std::min(summary.pages_on_gpu, round.pages_on_gpu);
  }
  return summary;
}

std::string name_of(const fault_case& wanted) {
  return to_string(wanted.source) + ", " + size_text(wanted.bytes) + " in " +
         (wanted.huge_folios ? "2 MiB" : "4 KiB") + " folios";
}

}  // namespace

std::string to_string(page_source source) {
  return std::array{"absent", "ram", "gpu"}.at(static_cast<std::size_t>(source));
}

fault_costs measure_fault_costs(device_choice devices, const std::vector<fault_case>& cases,
                                unsigned rounds) {
  fault_costs all{.host = probe_host(devices), .odp_p2p = odp_p2p_enabled(), .rounds = rounds};
  std::unique_ptr<gpu> graphics;
  if (std::ranges::count(cases, page_source::gpu, &fault_case::source) > 0) {
    graphics = open_gpu(devices.gpu);
    graphics->require(gpu_capability::system_memory);
  }
  const device nic = open_nic(devices);
  loopback_writer writer(nic);
  // The first fault of all starts the driver's workers.
  measure_once(writer, {.bytes = page_size()}, nullptr);

  std::vector<std::vector<fault_cost>> measured(cases.size());
  for (unsigned round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    for (std::size_t i = 0; i < cases.size(); ++i) {
      measured[i].push_back(measure_once(writer, cases[i], graphics.get()));
    }
  }
  for (const auto& its_rounds : measured) all.costs.push_back(summarise(its_rounds));
  return all;
}

std::string fault_costs_to_table(const fault_costs& all) {
  table rows{{"", "faults", "again", "pages on GPU", "fault ns", "register ns", "deregister ns",
              "kernel KiB"}};
  for (const fault_cost& cost : all.costs) {
    rows.push_back({name_of(cost.measured), count_text(cost.first_pass_faults),
                    count_text(cost.second_pass_faults), count_text(cost.pages_on_gpu),
                    figure_text(cost.fault_ns), figure_text(cost.register_ns),
                    figure_text(cost.deregister_ns), figure_text(cost.kernel_bytes / kib)});
  }
  const char* state = !all.odp_p2p ? "absent" : *all.odp_p2p ? "on" : "off";
  return "Linux " + all.host.kernel + ", odp_p2p " + state + "\n" + align(rows) + "CPU time" +
         emulation_mark({all.host}) + ", median of " + std::to_string(all.rounds) +
         " rounds. Under QEMU's -icount shift=0, 1 ns is 1 instruction.\n";
}

}  // namespace hmm_p2p::bench
