// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "system.hpp"

#include <deque>

namespace hmm_p2p::test {

/// The kernel's fault injection, opened to every kind of allocation.
/// Nothing fails until a task or a probability is set, and destruction restores each knob.
class allocation_failures {
 public:
  [[nodiscard]] static bool available() { return exists("/proc/self/fail-nth"); }

  allocation_failures() {
    for (const char* knob : {"failslab/ignore-gfp-wait", "failslab/verbose",
                             "fail_page_alloc/ignore-gfp-wait", "fail_page_alloc/verbose",
                             "fail_page_alloc/ignore-gfp-highmem", "fail_page_alloc/min-order"}) {
      set(knob, "0");
    }
  }
  allocation_failures(const allocation_failures&) = delete;
  allocation_failures& operator=(const allocation_failures&) = delete;
  ~allocation_failures() {
    while (!settings_.empty()) settings_.pop_back();
  }

  void set(const std::string& knob, const std::string& value) {
    settings_.emplace_back(directory + knob, value);
  }
  [[nodiscard]] static int get(const std::string& knob) {
    return std::stoi(read_file(directory + knob));
  }

 private:
  static constexpr const char* directory = "/sys/kernel/debug/";

  std::deque<scoped_setting> settings_;
};

}  // namespace hmm_p2p::test
