// SPDX-License-Identifier: GPL-2.0
#include "run/toucher.hpp"

#include "run/signals_blocked.hpp"

#include <hmm_p2p/error.hpp>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>

namespace hmm_p2p::run {
namespace {

using clock = std::chrono::steady_clock;

// A program may unmap an on-demand region that is still registered.
bool try_touch(gpu& device, byte_span range) {
  try {
    device.touch(range);
    return true;
  } catch (const error& problem) {
    std::fprintf(stderr, "hmm-p2p: the GPU stops touching %zu bytes at %p: %s\n", range.size(),
                 static_cast<void*>(range.data()), problem.what());
    return false;
  }
}

void keep_touching(const std::stop_token& stop, gpu& device, std::vector<byte_span> ranges,
                   touch_rate rate, std::atomic<std::uint64_t>& passes) {
  const auto period = clock::duration(std::chrono::seconds(1)) / rate.passes_per_second;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  auto next = clock::now();
  while (!stop.stop_requested()) {
    std::erase_if(ranges, [&](byte_span range) { return !try_touch(device, range); });
    if (ranges.empty()) return;
    passes.fetch_add(1, std::memory_order_relaxed);
    if (rate == touch_infinite) continue;
    next = std::max(next + period, clock::now());
    stopped.wait_until(lock, stop, next, [] { return false; });
  }
}

}  // namespace

toucher::toucher(gpu& device, std::vector<byte_span> ranges, touch_rate rate,
                 std::atomic<std::uint64_t>& passes) {
  if (rate == touch_once || ranges.empty()) return;
  const signals_blocked inherited;
  thread_ =
      std::jthread(keep_touching, std::ref(device), std::move(ranges), rate, std::ref(passes));
}

}  // namespace hmm_p2p::run
