// SPDX-License-Identifier: GPL-2.0
#include "bench/model/plan.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace hmm_p2p::bench {
namespace {

struct preset_plan {
  std::string name;
  unsigned rounds;
  std::vector<matrix> matrices;
};

template <typename T, std::size_t N>
std::vector<T> every(const std::array<T, N>& values) {
  return {values.begin(), values.end()};
}

std::vector<preset_plan> presets() {
  using enum memory_mode;
  using enum operation;
  using run::touch_infinite;
  using run::touch_once;
  const std::vector<unsigned> both_depths{1, default_depth};
  const auto modes = every(all_modes);
  const auto operations = every(all_operations);
  const std::vector<std::uint64_t> sizes{64, 512, 4 * kib, 64 * kib, mib, 8 * mib};
  const std::vector<run::touch_rate> curve{touch_once, {10}, {1000}, touch_infinite};
  return {
      {"demo",
       3,
       {{{write_bw}, {64 * kib}, {1}, curve, {odp_p2p, odp_migrate}},
        {{write_bw}, {64 * kib}, {1}, {touch_infinite}, {dmabuf, host}}}},
      {"standard",
       3,
       {{{write_bw, read_lat}, {64 * kib, mib}, {1}, {touch_infinite}, modes},
        {{write_bw}, {64 * kib}, {1}, curve, {odp_p2p, odp_migrate}},
        {{write_bw}, {64 * kib}, {default_depth}, {touch_infinite}, modes},
        {{write_bw}, {64 * kib}, {default_depth}, {touch_once}, {odp_p2p, dmabuf}}}},
      {"parity", 15, {{{write_bw}, {64 * kib}, {default_depth}, {touch_once}, {odp_p2p, dmabuf}}}},
      {"full",
       3,
       {{operations, sizes, both_depths, {touch_infinite}, modes},
        {operations, {64 * kib, mib}, {1}, {touch_once, {10}, {1000}}, modes}}},
  };
}

preset_plan find_preset(const std::string& name) {
  for (preset_plan& preset : presets()) {
    if (preset.name == name) return std::move(preset);
  }
  throw std::invalid_argument("there is no preset '" + name + "'");
}

template <typename T>
std::vector<T> axis(const std::vector<T>& chosen, const std::vector<T>& preset) {
  return chosen.empty() ? preset : chosen;
}

void add(std::vector<workload>& workloads, workload work) {
  if (work.is_latency()) work.depth = 1;
  if (!work.uses_gpu()) work.touch = run::touch_once;
  if (std::ranges::find(workloads, work) == workloads.end()) workloads.push_back(work);
}

void expand(std::vector<workload>& workloads, const matrix& chosen, const matrix& preset) {
  for (const operation op : axis(chosen.operations, preset.operations)) {
    for (const std::uint64_t bytes : axis(chosen.sizes, preset.sizes)) {
      for (const unsigned depth : axis(chosen.depths, preset.depths)) {
        for (const run::touch_rate touch : axis(chosen.touches, preset.touches)) {
          for (const memory_mode mode : axis(chosen.modes, preset.modes)) {
            add(workloads, {op, bytes, depth, touch, mode});
          }
        }
      }
    }
  }
}

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const preset_plan& preset : presets()) names.push_back(preset.name);
  return names;
}

plan make_plan(const std::optional<std::string>& preset, const matrix& chosen) {
  const bool any_axis = !chosen.operations.empty() || !chosen.sizes.empty() ||
                        !chosen.depths.empty() || !chosen.touches.empty() || !chosen.modes.empty();
  preset_plan base = find_preset(preset.value_or("standard"));
  if (!preset && any_axis) {
    base.matrices = {{{operation::write_bw},
                      {64 * kib},
                      {1, default_depth},
                      {run::touch_infinite},
                      every(all_modes)}};
  }
  plan result{.workloads = {}, .rounds = base.rounds};
  for (const matrix& part : base.matrices) expand(result.workloads, chosen, part);
  return result;
}

std::vector<std::size_t> round_order(const std::vector<workload>& workloads, unsigned round) {
  std::vector<std::size_t> order(workloads.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if_not(first, order.end(), [&](std::size_t index) {
      return workloads[index].compares_with(workloads[*first]);
    });
    std::rotate(first, first + round % (last - first), last);
    first = last;
  }
  return order;
}

}  // namespace hmm_p2p::bench
