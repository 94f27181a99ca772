// SPDX-License-Identifier: GPL-2.0
#include "bench/faults/fault_cost.hpp"

#include "bench/ends/host_probe.hpp"
#include "bench/faults/kernel_usage.hpp"
#include "support/statistics.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/nic_model.hpp>
#include <hmm_p2p/odp_p2p_switch.hpp>
#include <hmm_p2p/queue_pair.hpp>
#include <hmm_p2p/residency.hpp>

#include <sys/mman.h>

#include <iostream>

namespace hmm_p2p::bench {
namespace {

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
  count write_over(const memory_region& target, const_byte_span bytes, std::uint64_t write_bytes) {
    const std::uint64_t before = model_ ? model_->counters().page_faults : 0;
    while (!bytes.empty()) {
      const std::uint64_t length = std::min(bytes.size(), write_bytes);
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
  const auto bring_in = [&](byte_span part) {
    if (wanted.source == page_source::gpu) {
      const bool can_choose = graphics->info().has(gpu_capability::placement_control);
      graphics->touch(part, {.small_folios = can_choose && !wanted.huge_folios});
    } else if (wanted.source == page_source::ram) {
      for (std::size_t offset = 0; offset < part.size(); offset += page_size()) {
        part[offset] = std::byte{1};
      }
    }
  };
  if (!wanted.use.scattered) {
    bring_in(bytes);
    return;
  }
  // Allocators hand out neighbours one after the other, so the odd pages wait for the even ones.
  for (const std::size_t first : {std::size_t{0}, page_size()}) {
    for (std::size_t offset = first; offset < bytes.size(); offset += 2 * page_size()) {
      bring_in(bytes.subspan(offset, 1));
    }
  }
}

void discard(byte_span bytes) {
  if (::madvise(bytes.data(), bytes.size(), MADV_DONTNEED) != 0) throw_errno("discard pages");
}

fault_cost measure_once(loopback_writer& writer, const fault_case& wanted, gpu* graphics) {
  const buffer memory =
      allocate_system(wanted.bytes, wanted.huge_folios ? folio_size::huge : folio_size::small);
  const byte_span bytes = memory.bytes();
  fault_cost cost{.measured = wanted};
  step_times& times = cost.rounds.emplace_back();
  const double memory_before = kernel_memory_bytes();

  // Registration maps the pages that are present, so it has to come before there are any.
  std::optional<memory_region> region;
  const cpu_time registration = cpu_time_of([&] {
    region = wanted.use.implicit ? memory_region::implicit(writer.pd())
                                 : memory_region::on_demand(writer.pd(), bytes);
  });
  cost.register_ns = registration.caller_ns;
  times.register_ns = registration.with_workers_ns();

  const auto pass = [&] { return writer.write_over(*region, bytes, wanted.use.write_bytes); };
  populate(wanted, bytes, graphics);
  const cpu_time first_pass = cpu_time_of([&] { cost.first_pass_faults = pass(); });
  cost.fault_ns = first_pass.kernel_threads_ns;
  times.fault_ns = first_pass.workers_ns;
  cost.kernel_bytes = kernel_memory_bytes() - memory_before;
  cost.second_pass_faults = pass();
  if (wanted.use.repeated) {
    times.discard_ns = cpu_time_of([&] { discard(bytes); }).with_workers_ns();
    populate(wanted, bytes, graphics);
    times.refault_ns = cpu_time_of([&] { cost.refaults = pass(); }).workers_ns;
  }
  cost.pages_on_gpu = residency_of(bytes).device;

  const cpu_time deregistration = cpu_time_of([&] { region.reset(); });
  cost.deregister_ns = deregistration.caller_ns;
  times.deregister_ns = deregistration.with_workers_ns();
  if (wanted.use.repeated)
    times.bare_discard_ns = cpu_time_of([&] { discard(bytes); }).with_workers_ns();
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
  summary.rounds.clear();
  for (const fault_cost& round : rounds) {
    summary.rounds.push_back(round.rounds.front());
    summary.refaults = std::max(summary.refaults, round.refaults);
    summary.kernel_bytes = std::max(summary.kernel_bytes, round.kernel_bytes);
    summary.first_pass_faults = std::max(summary.first_pass_faults, round.first_pass_faults);
    summary.second_pass_faults = std::max(summary.second_pass_faults, round.second_pass_faults);
    summary.pages_on_gpu = std::min(summary.pages_on_gpu, round.pages_on_gpu);
  }
  return summary;
}

std::string name_of(const fault_case& wanted) {
  return to_string(wanted.source) + ", " + size_text(wanted.bytes) + " in " +
         (wanted.use.scattered ? "scattered " : "") + (wanted.huge_folios ? "2 MiB" : "4 KiB") +
         " folios" + (wanted.use.implicit ? ", implicit" : "");
}

std::string median_text(const fault_cost& cost, double (*time_of)(const step_times&)) {
  std::vector<double> times(cost.rounds.size());
  std::ranges::transform(cost.rounds, times.begin(), time_of);
  return figure_text(median(times));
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
    if (!cost.measured.use.repeated) continue;
    rows.back().push_back(median_text(
        cost, [](const step_times& round) { return round.discard_ns - round.bare_discard_ns; }));
    rows.back().push_back(
        median_text(cost, [](const step_times& round) { return round.refault_ns; }));
  }
  if (rows.back().size() > rows.front().size()) {
    rows.front().insert(rows.front().end(), {"invalidate ns", "refault ns"});
  }
  const char* state = !all.odp_p2p ? "absent" : *all.odp_p2p ? "on" : "off";
  return "Linux " + all.host.kernel + ", odp_p2p " + state + "\n" + align(rows) + "CPU time" +
         emulation_mark({all.host}) + ", median of " + std::to_string(all.rounds) +
         " rounds. Under QEMU's -icount shift=0, 1 ns is 1 instruction.\n";
}

}  // namespace hmm_p2p::bench
