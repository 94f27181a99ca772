// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "system.hpp"

#include <unistd.h>

#include <filesystem>

namespace hmm_p2p::test {

/// Records one of the kernel's trace events, "system/name", in an instance of its own.
class kernel_trace {
 public:
  explicit kernel_trace(const std::string& event, const std::string& filter = {}) {
    std::filesystem::create_directory(instance_);
    if (!filter.empty()) write_file(instance_ + "events/" + event + "/filter", filter);
    write_file(instance_ + "events/" + event + "/enable", "1");
  }
  kernel_trace(const kernel_trace&) = delete;
  kernel_trace& operator=(const kernel_trace&) = delete;
  ~kernel_trace() { ::rmdir(instance_.c_str()); }

  [[nodiscard]] std::string text() const { return read_file(instance_ + "trace"); }

 private:
  std::string instance_ = "/sys/kernel/tracing/instances/verbs_tests/";
};

}  // namespace hmm_p2p::test
