// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hmm_p2p::stream {

/// The counts that one end prints when it stops.
class report {
 public:
  /// `name` is in snake_case. A count that cannot be had is shown as unknown.
  void add(const char* name, std::optional<std::uint64_t> count) {
    counts_.emplace_back(name, count);
  }
  void print(bool json) const;

 private:
  std::vector<std::pair<std::string, std::optional<std::uint64_t>>> counts_;
};

/// Runs `end.run()`, and prints `end.counts()` however that stops. True if nothing went missing.
template <typename End>
[[nodiscard]] bool run_and_report(End& end, bool json) {
  try {
    end.run();
  } catch (...) {
    end.counts().print(json);
    throw;
  }
  end.counts().print(json);
  return end.is_complete();
}

void warn(const std::string& message);

/// What one end says on standard error while the stream runs.
class commentary {
 public:
  using clock = std::chrono::steady_clock;

  /// Names the first few frames that something happens to.
  void mishap(std::uint64_t frame, const char* what);
  /// True every few seconds.
  [[nodiscard]] bool progress_is_due();
  [[nodiscard]] std::uint64_t elapsed_ms() const;

 private:
  clock::time_point start_ = clock::now();
  clock::time_point last_progress_ = start_;
  std::uint64_t mishaps_ = 0;
};

}  // namespace hmm_p2p::stream
