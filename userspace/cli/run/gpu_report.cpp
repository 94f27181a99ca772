// SPDX-License-Identifier: GPL-2.0
#include "run/gpu_report.hpp"

#include <hmm_p2p/residency.hpp>

#include <cmath>

namespace hmm_p2p::run {

double gpu_report::passes_per_second() const {
  return seconds > 0 ? static_cast<double>(gpu_passes) / seconds : 0;
}

// The preloaded library writes this inside other people's programs, so it is integers only: their
// locale may have a decimal comma.
std::string gpu_report::to_json() const {
  using std::to_string;
  return R"({"version": )" + to_string(version) + R"(, "pages": )" + to_string(pages) +
         R"(, "pages_on_gpu": )" + to_string(pages_on_gpu) + R"(, "pages_migrated": )" +
         (pages_migrated ? to_string(*pages_migrated) : "null") + R"(, "gpu_passes": )" +
         to_string(gpu_passes) + R"(, "microseconds": )" + to_string(std::llround(seconds * 1e6)) +
         "}";
}

std::string gpu_report::to_text() const {
  using std::to_string;
  return (pages_migrated ? to_string(*pages_migrated) + " pages migrated to RAM, "
                         : "this GPU does not count migrations, ") +
         to_string(pages_on_gpu) + " of " + to_string(pages) + " pages on the GPU at the end, " +
         to_string(gpu_passes) + " GPU passes";
}

void gpu_meter::restart() {
  start_ = std::chrono::steady_clock::now();
  migrated_at_start_ = pages_sent_to_ram().value_or(0);
  passes_ = 0;
}

void gpu_meter::retire(const_byte_span range, bool pinned_in_vram) {
  report_.gpu_passes = passes_;
  report_.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  if (const auto migrated = pages_sent_to_ram()) {
    report_.pages_migrated = *migrated - migrated_at_start_;
  }
  const std::size_t pages = range.size() / page_size();
  report_.pages += pages;
  report_.pages_on_gpu += pinned_in_vram ? pages : residency_of(range).device;
}

std::optional<std::uint64_t> gpu_meter::pages_sent_to_ram() const {
  if (!gpu_.info().has(gpu_capability::migration_counters)) return std::nullopt;
  const migration_counters counters = gpu_.counters();
  return counters.to_ram + counters.evicted;
}

}  // namespace hmm_p2p::run
