// SPDX-License-Identifier: GPL-2.0
#include "stream/report.hpp"

#include "support/table.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <iostream>

namespace hmm_p2p::stream {
namespace {

constexpr int json_version = 1;
constexpr std::uint64_t named_mishaps = 10;
constexpr std::chrono::seconds progress_period{5};

}  // namespace

void report::print(bool json) const {
  if (json) {
    std::cout << "{\"version\": " << json_version;
    for (const auto& [name, count] : counts_) {
      std::cout << ", \"" << name << "\": " << (count ? std::to_string(*count) : "null");
    }
    std::cout << "}\n" << std::flush;
    return;
  }
  table rows;
  for (auto [name, count] : counts_) {
    std::replace(name.begin(), name.end(), '_', ' ');
    rows.push_back({name, count_text(count)});
  }
  std::cout << align(rows) << std::flush;
}

void warn(const std::string& message) { std::cerr << "hmm-p2p: " + message + '\n'; }

void commentary::mishap(std::uint64_t frame, const char* what) {
  if (++mishaps_ <= named_mishaps) warn("frame " + std::to_string(frame) + " " + what);
  if (mishaps_ == named_mishaps + 1) warn("further such frames are only counted");
}

bool commentary::progress_is_due() {
  const auto now = clock::now();
  if (now - last_progress_ < progress_period) return false;
  last_progress_ = now;
  return true;
}

std::uint64_t commentary::elapsed_ms() const {
  return static_cast<std::uint64_t>((clock::now() - start_) / std::chrono::milliseconds(1));
}

}  // namespace hmm_p2p::stream
