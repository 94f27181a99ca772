// SPDX-License-Identifier: GPL-2.0
#include "bench/faults/kernel_usage.hpp"

#include "support/files.hpp"
#include "support/text.hpp"

#include <hmm_p2p/buffer.hpp>
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/handle.hpp>

#include <dirent.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fstream>
#include <map>
#include <optional>
#include <thread>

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

double own_cpu_ns() { return read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(0); }

// It belongs to no session and runs no program.
bool is_kernel_thread(pid_t pid) {
  const std::string program = "/proc/" + std::to_string(pid) + "/exe";
  char first = 0;
  return ::getsid(pid) == 0 && ::readlink(program.c_str(), &first, 1) < 0;
}

/// Empty once the thread has ended.
std::string stat_of(pid_t pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  return stat;
}

bool is_worker(pid_t pid) { return stat_of(pid).find("(kworker/") != std::string::npos; }

/// Running, or waiting for a device in the middle of its work.
bool is_at_work(pid_t pid) {
  const std::string stat = stat_of(pid);
  return stat.find(") R ") != std::string::npos || stat.find(") D ") != std::string::npos;
}

/// The CPU time of each kernel thread.
using thread_times = std::map<pid_t, double>;

thread_times kernel_threads(const thread_times& known) {
  const handle<DIR, ::closedir> proc(::opendir("/proc"));
  if (!proc) throw_errno("list /proc");
  thread_times found;
  while (const dirent* entry = ::readdir(proc.get())) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (pid > 0 && (known.contains(pid) || is_kernel_thread(pid))) found[pid] = 0;
  }
  if (found.empty()) throw error(ENOTSUP, "no kernel thread is visible: leave the container");
  return found;
}

thread_times read_clocks(thread_times threads) {
  for (auto& [pid, time] : threads) time = cpu_ns_of(pid).value_or(time);
  return threads;
}

/// A completion reaches the caller before the worker that served the fault has finished.
thread_times once_settled(const thread_times& start) {
  using namespace std::chrono_literals;
  // Threads that work for someone else may never rest.
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  // A thread may hand its work to another while the first look goes on.
  for (int quiet_looks = 0; quiet_looks < 2 && std::chrono::steady_clock::now() < deadline;) {
    ::sched_yield();
    const bool busy = std::ranges::any_of(read_clocks(start), [&](const auto& thread) {
      return thread.second != start.at(thread.first) && is_at_work(thread.first);
    });
    quiet_looks = busy ? 0 : quiet_looks + 1;
    if (busy) std::this_thread::sleep_for(200us);
  }
  return read_clocks(start);
}

/// The kernel puts new pages on its LRU lists in batches, for which some later step would pay.
void flush_page_batches() {
  static const buffer untouched = allocate_system(page_size(), folio_size::small);
  ::madvise(untouched.data(), untouched.size(), MADV_COLD);
}

}  // namespace

cpu_time cpu_time_of(const std::function<void()>& step) {
  static thread_times known;
  known = kernel_threads(known);
  flush_page_batches();
  const thread_times start = read_clocks(known);
  const double own_start = own_cpu_ns();
  step();
  cpu_time used{.caller_ns = own_cpu_ns() - own_start};
  const auto add = [&used](pid_t pid, double time) {
    used.kernel_threads_ns += time;
    if (time > 0 && is_worker(pid)) used.workers_ns += time;
  };
  for (const auto& [pid, time] : once_settled(start)) add(pid, time - start.at(pid));
  for (const auto& [pid, time] : kernel_threads(start)) {
    if (!start.contains(pid)) add(pid, cpu_ns_of(pid).value_or(0));
  }
  return used;
}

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

}  // namespace hmm_p2p::bench
