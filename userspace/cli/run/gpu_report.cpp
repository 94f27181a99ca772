// SPDX-License-Identifier: GPL-2.0
#include "run/gpu_report.hpp"

#include "run/page_scan.hpp"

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
         R"(, "pages_in_ram": )" + to_string(pages_in_ram) + R"(, "regions_pinned": )" +
         to_string(regions_pinned) + "}";
}

std::string gpu_report::to_text() const {
  using std::to_string;
  const auto remark = [](std::uint64_t count, const char* what) {
    return count == 0 ? "" : "; " + to_string(count) + what;
  };
  return (pages_migrated ? to_string(*pages_migrated) + " pages migrated to RAM, "
                         : "this GPU does not count migrations, ") +
         to_string(pages_on_gpu) + " of " + to_string(pages) + " pages on the GPU at the end, " +
         to_string(gpu_passes) + " GPU passes" + remark(pages_in_ram, " pages were in RAM") +
         remark(pages - pages_on_gpu - pages_in_ram, " pages were untouched or freed") +
         remark(regions_pinned, regions_pinned == 1 ? " other region was pinned in RAM"
                                                    : " other regions were pinned in RAM");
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
  const const_byte_span pages = range.first(pages_in(range) * page_size());
  report_.pages += pages_in(pages);
  if (pinned_in_vram) {
    report_.pages_on_gpu += pages_in(pages);
    return;
  }
  scan_pages(pages, [&](const_byte_span run, page_location place) {
    if (place == page_location::absent) return;
    (place == page_location::device ? report_.pages_on_gpu : report_.pages_in_ram) += pages_in(run);
  });
}

std::optional<std::uint64_t> gpu_meter::pages_sent_to_ram() const {
  if (!gpu_.info().has(gpu_capability::migration_counters)) return std::nullopt;
  const migration_counters counters = gpu_.counters();
  return counters.to_ram + counters.evicted;
}

}  // namespace hmm_p2p::run
