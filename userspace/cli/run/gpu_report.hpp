// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace hmm_p2p::run {

/// What happened on the GPU's side of one process.
struct gpu_report {
  static constexpr int version = 1;

  [[nodiscard]] double passes_per_second() const;
  /// One line each, without a newline.
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] std::string to_text() const;

  std::uint64_t pages = 0;
  std::uint64_t pages_on_gpu = 0;                 ///< when their region was deregistered
  std::optional<std::uint64_t> pages_migrated{};  ///< to RAM; empty if the GPU does not count
  std::uint64_t gpu_passes = 0;
  double seconds = 0;
  std::uint64_t pages_in_ram = 0;    ///< as `pages_on_gpu`; the remaining pages had no memory
  std::uint64_t regions_pinned = 0;  ///< in RAM, and in none of the counts of pages
};

/// Builds a gpu_report.
class gpu_meter {
 public:
  explicit gpu_meter(const gpu& device) : gpu_(device) { restart(); }

  /// Counts migrations, passes and time from now.
  void restart();
  /// Notes where the pages of `range` are, and brings the counts up to now.
  void retire(const_byte_span range, bool pinned_in_vram);

  [[nodiscard]] std::atomic<std::uint64_t>& passes() { return passes_; }
  [[nodiscard]] const gpu_report& report() const { return report_; }

 private:
  [[nodiscard]] std::optional<std::uint64_t> pages_sent_to_ram() const;

  const gpu& gpu_;
  std::chrono::steady_clock::time_point start_;
  std::uint64_t migrated_at_start_ = 0;
  std::atomic<std::uint64_t> passes_ = 0;
  gpu_report report_;
};

}  // namespace hmm_p2p::run
