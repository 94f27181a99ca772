// SPDX-License-Identifier: GPL-2.0
#include "measure.hpp"

#include <hmm_p2p/error.hpp>
#include <hmm_p2p/residency.hpp>

#include "pipeline.hpp"

#include <algorithm>
#include <chrono>

namespace hmm_p2p::gpu_costs {
namespace {

constexpr std::size_t smallest_chunk = std::size_t{16} << 10;
constexpr std::size_t largest_chunk = std::size_t{16} << 20;

/// The two are one span for a migration.
struct transfer {
  byte_span source;
  byte_span destination;
};

/// `move` carries a fresh pattern along each of `transfers`, which all have one size.
struct experiment {
  result outcome;
  std::vector<transfer> transfers;
  std::function<void()> move;
  std::function<void()> prepare = [] {};
};

result labelled(const char* operation, const char* memory, std::optional<std::size_t> chunk = {}) {
  return {operation, memory, chunk, {}, {}, {}};
}

std::optional<std::size_t> pages_in_ram(const_byte_span bytes) {
  try {
    return residency_of(bytes).ram;
  } catch (const error&) {
    return std::nullopt;
  }
}

void touch_with_cpu(const_byte_span bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += page_size()) {
    [[maybe_unused]] const std::byte loaded =
        *static_cast<const volatile std::byte*>(bytes.data() + offset);
  }
}

void add_migrations(std::vector<experiment>& all, gpu& device, byte_span bytes, const char* kind) {
  const auto migrate = [&device, bytes] { device.migrate(bytes); };
  const auto evict = [&device, bytes] { device.evict(bytes); };
  const auto cpu_faults = [bytes] { touch_with_cpu(bytes); };
  const auto gpu_faults = [&device, bytes] { device.touch(bytes); };
  all.push_back({labelled("fault-to-ram", kind), {{bytes, bytes}}, cpu_faults, migrate});
  all.push_back({labelled("fault-to-gpu", kind), {{bytes, bytes}}, gpu_faults, cpu_faults});
  all.push_back({labelled("prefetch-to-ram", kind), {{bytes, bytes}}, evict, migrate});
  all.push_back({labelled("prefetch-to-gpu", kind), {{bytes, bytes}}, migrate, evict});
}

experiment plain_copy(const char* operation, byte_span to, byte_span from) {
  return {labelled(operation, "pinned"), {{from, to}}, [to, from] {
            cuda::check(GPU_API(Memcpy)(to.data(), from.data(), to.size(), GPU_API(MemcpyDefault)),
                        "copy");
            cuda::check(GPU_API(DeviceSynchronize)(), "copy");
          }};
}

double run_once(gpu& device, experiment& trial, std::uint64_t& seed) {
  std::vector<std::uint64_t> expected;
  for (const transfer& each : trial.transfers) {
    device.fill(each.source, ++seed);
    expected.push_back(device.checksum(each.source));
  }
  trial.prepare();

  const auto [source, destination] = trial.transfers.front();
  const bool is_migration = source.data() == destination.data();
  if (is_migration) trial.outcome.pages_in_ram_before = pages_in_ram(source);
  const auto start = std::chrono::steady_clock::now();
  trial.move();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  if (is_migration) trial.outcome.pages_in_ram_after = pages_in_ram(source);

  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (device.checksum(trial.transfers[i].destination) != expected[i]) {
      throw error(EIO, "wrong bytes after " + trial.outcome.operation);
    }
  }
  return static_cast<double>(source.size()) / taken.count();
}

}  // namespace

measurements measure(gpu& device, std::size_t size, unsigned rounds,
                     const std::function<void(unsigned)>& progress) {
  const cuda::device_scope selected(cuda::ordinal_of(device.info()));
  measurements found;
  const buffer source = cuda::allocate_vram(size);
  const buffer destination = cuda::allocate_vram(size);
  const buffer pinned = cuda::allocate_pinned(size);
  const buffer other_pinned = cuda::allocate_pinned(size);
  std::vector<buffer> migrating;
  std::vector<experiment> all;

  for (const auto& [kind, name] :
       {std::pair{memory_kind::system, "malloc"}, std::pair{memory_kind::managed, "managed"}}) {
    try {
      add_migrations(all, device, migrating.emplace_back(device.allocate(size, kind)).bytes(),
                     name);
    } catch (const error& failure) {
      if (failure.code() != ENOTSUP) throw;
      found.not_run.push_back(std::string("migration of ") + name + " memory: " + failure.what());
    }
  }
  all.push_back(plain_copy("copy-to-ram", pinned.bytes(), source.bytes()));
  all.push_back(plain_copy("copy-to-gpu", destination.bytes(), pinned.bytes()));
  all.push_back({labelled("copy-both-ways", "pinned"),
                 {{source.bytes(), other_pinned.bytes()}, {pinned.bytes(), destination.bytes()}},
                 [&, stages = std::make_shared<pipeline>(smallest_chunk)] {
                   stages->copy_both_ways(other_pinned.bytes(), source.bytes(), destination.bytes(),
                                          pinned.bytes());
                 }});
  for (std::size_t chunk = smallest_chunk; chunk <= std::min(largest_chunk, size); chunk *= 2) {
    all.push_back({labelled("staged", "pinned", chunk),
                   {{source.bytes(), destination.bytes()}},
                   [&, stages = std::make_shared<pipeline>(chunk)] {
                     stages->copy(destination.bytes(), source.bytes());
                   }});
  }

  std::uint64_t seed = 0;
  for (unsigned round = 0; round <= rounds; ++round) {
    progress(round);
    for (experiment& trial : all) {
      const double rate = run_once(device, trial, seed);
      if (round > 0) trial.outcome.gigabytes_per_second.push_back(rate);
    }
  }
  for (experiment& trial : all) found.results.push_back(std::move(trial.outcome));
  return found;
}

}  // namespace hmm_p2p::gpu_costs
