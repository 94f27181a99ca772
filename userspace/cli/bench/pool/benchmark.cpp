// SPDX-License-Identifier: GPL-2.0
#include "bench/pool/benchmark.hpp"

#include "bench/ends/host_probe.hpp"
#include "bench/pool/report.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

#include <hmm_p2p/error.hpp>

#include <sys/resource.h>

#include <iostream>

namespace hmm_p2p::bench::pool {
namespace {

void say(const outcome& about, const std::string& text) {
  std::cerr << name_of(about.work) + ", " + name_of(about.way) + ": " + text + "\n";
}

/// Each slab is an open file.
void allow_many_files() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

/// Pins the VRAM beyond `left`, so that it is the driver that refuses or evicts at that limit.
buffer pin_all_but(gpu& graphics, std::uint64_t left) {
  const std::uint64_t available = graphics.free_vram();
  if (available <= left) return {};
  try {
    return graphics.allocate(available - left, memory_kind::dmabuf);
  } catch (const error& refusal) {
    throw error(refusal.code(), std::string("--vram pins the rest of VRAM: ") + refusal.what());
  }
}

/// Twice the overflow is the size of the slabs' swap space, and a margin for ODP.
void require_ram_for_overflow(const settings& given, const schedule& planned) {
  if (planned.peak_blocks <= given.vram_blocks()) return;
  const std::uint64_t needed = 2 * (planned.peak_blocks - given.vram_blocks()) * given.block_bytes;
  const std::uint64_t available =
      kib * leading_number(field_of(read_file("/proc/meminfo"), "MemAvailable"));
  if (needed <= available) return;
  throw error(ENOMEM, "it needs " + rounded_size_text(needed) + " of RAM, and " +
                          rounded_size_text(available) + " is available: lower --vram");
}

trial_counts play_with_progress(trial& ready, const outcome& about) {
  using std::chrono::steady_clock;
  constexpr std::chrono::seconds longest_silence{10};
  std::uint64_t quarters = 0;
  auto last_said = steady_clock::now();
  return ready.play([&](const trial_progress& now) {
    check_interrupts();
    if (now.percent / 25 == quarters && steady_clock::now() - last_said < longest_silence) return;
    quarters = now.percent / 25;
    say(about, std::to_string(now.percent) + "%, " + rounded_size_text(now.live_bytes) + " live, " +
                   rounded_size_text(now.vram_bytes) + " of VRAM held");
    last_said = steady_clock::now();
  });
}

outcome attempt(const device& nic, gpu& graphics, const settings& given, workload work, mode way) {
  const schedule planned = make_schedule(work, given.vram_blocks(), given.seed);
  outcome result{work, way, planned.reserved_blocks * given.block_bytes};
  std::optional<trial> ready;
  try {
    require_ram_for_overflow(given, planned);
    ready.emplace(nic, graphics, way, given, planned);
    result.counts = play_with_progress(*ready, result);
  } catch (const error& problem) {
    check_interrupts();
    result.failed = ready.has_value();
    result.reason = problem.what();
    say(result, (result.failed ? "failed: " : "cannot run: ") + result.reason);
    return result;
  }
  if (const std::string warning = fallback_warning(result); !warning.empty()) say(result, warning);
  if (result.counts->wrong_bytes > 0) {
    say(result, count_text(result.counts->wrong_bytes) + " WRONG BYTES");
  }
  return result;
}

bool all_went_well(const std::vector<outcome>& outcomes) {
  const auto ran = [](const outcome& one) { return one.counts.has_value(); };
  const auto went_wrong = [](const outcome& one) {
    return one.failed || (one.counts && one.counts->wrong_bytes > 0);
  };
  return std::ranges::any_of(outcomes, ran) && std::ranges::none_of(outcomes, went_wrong);
}

}  // namespace

bool run_trials(device_choice devices, const options& chosen) {
  report all{probe_host(devices), {}};
  const device nic = open_nic(devices);
  const std::unique_ptr<gpu> graphics = open_gpu(devices.gpu);
  all.given = fit(chosen.wanted, graphics->free_vram());
  const buffer ballast =
      chosen.wanted.vram_bytes > 0 ? pin_all_but(*graphics, all.given.vram_bytes) : buffer();
  allow_many_files();

  const auto show = [&] {
    std::cout << (chosen.json ? to_json_text(all) : to_table(all)) << std::flush;
  };
  catch_interrupts();
  try {
    for (const workload work : chosen.workloads) {
      for (const mode way : chosen.modes) {
        all.outcomes.push_back(attempt(nic, *graphics, all.given, work, way));
      }
    }
    check_interrupts();
  } catch (const interrupted& by) {
    if (!all.outcomes.empty()) show();
    by.resume();
  }
  all.complete = true;
  show();
  return all_went_well(all.outcomes);
}

}  // namespace hmm_p2p::bench::pool
