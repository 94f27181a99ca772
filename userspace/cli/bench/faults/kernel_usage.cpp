// SPDX-License-Identifier: GPL-2.0
#include "bench/faults/kernel_usage.hpp"

#include "support/files.hpp"
#include "support/text.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include <dirent.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <optional>

namespace hmm_p2p::bench {
namespace {

std::optional<double> read_clock(clockid_t source) {
  timespec time{};
  if (::clock_gettime(source, &time) != 0) return std::nullopt;
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

std::optional<double> cpu_ns_of(pid_t pid) {
  clockid_t source{};
  return ::clock_getcpuclockid(pid, &source) == 0 ? read_clock(source) : std::nullopt;
}

// It belongs to no session and runs no program.
bool is_kernel_thread(pid_t pid) {
  const std::string program = "/proc/" + std::to_string(pid) + "/exe";
  char first = 0;
  return ::getsid(pid) == 0 && ::readlink(program.c_str(), &first, 1) < 0;
}

std::vector<pid_t> kernel_threads() {
  const handle<DIR, ::closedir> proc(::opendir("/proc"));
  if (!proc) throw_errno("list /proc");
  std::vector<pid_t> found;
  while (const dirent* entry = ::readdir(proc.get())) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (pid > 0 && is_kernel_thread(pid)) {
      found.push_back(pid);
    }
  }
  if (found.empty()) throw error(ENOTSUP, "no kernel thread is visible: leave the container");
  return found;
}

}  // namespace

double own_cpu_ns() { return read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(0); }

double kernel_memory_bytes() {
  // Folds in the counts that each CPU holds back. Without root they are merely less exact.
  std::ofstream("/proc/sys/vm/stat_refresh") << 1;
  const std::string meminfo = read_file("/proc/meminfo");
  double kibibytes = 0;
  for (const char* key : {"SUnreclaim", "VmallocUsed", "PageTables"}) {
    kibibytes += std::strtod(field_of(meminfo, key).c_str(), nullptr);
  }
  return kibibytes * 1024;
}

kernel_thread_clock::kernel_thread_clock() {
  for (const pid_t pid : kernel_threads()) start_[pid] = 0;
  for (auto& [pid, time] : start_) time = cpu_ns_of(pid).value_or(0);
}

double kernel_thread_clock::elapsed_ns() const {
  double total = 0;
  for (const auto& [pid, time] : start_) total += cpu_ns_of(pid).value_or(time) - time;
  for (const pid_t pid : kernel_threads()) {
    if (!start_.contains(pid)) total += cpu_ns_of(pid).value_or(0);
  }
  return total;
}

}  // namespace hmm_p2p::bench
