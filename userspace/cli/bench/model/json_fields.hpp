// SPDX-License-Identifier: GPL-2.0
// The JSON form of what both the results file and the wire carry.
#pragma once

#include "bench/model/results.hpp"
#include "support/json_input.hpp"
#include "support/text.hpp"

#include <nlohmann/json.hpp>

namespace hmm_p2p::bench {

using json = nlohmann::ordered_json;

template <typename T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

template <typename T>
std::optional<T> optional_at(const json& object, const char* key) {
  const json& value = object.at(key);
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

inline std::uint64_t bounded_at(const json& object, const char* key, std::uint64_t lowest,
                                std::uint64_t highest) {
  const json& value = object.at(key);
  if (!value.is_number_unsigned() || value < lowest || value > highest) {
    throw std::invalid_argument(std::string(key) + " is not a whole number from " +
                                count_text(lowest) + " to " + count_text(highest));
  }
  return value;
}

inline std::uint64_t count_at(const json& object, const char* key) {
  return bounded_at(object, key, 0, largest_count);
}

inline count count_or_null_at(const json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : count(count_at(object, key));
}

inline double figure_at(const json& object, const char* key) {
  const double value = object.at(key);
  if (value != 0 && (value < smallest_figure || value > largest_figure)) {
    throw std::invalid_argument(std::string(key) + " is " + json(value).dump() +
                                ", which is neither 0 nor between 1e-9 and 1e15");
  }
  return value;
}

inline void require_version(const json& object, int wanted) {
  const json& version = object.at("version");
  if (version != wanted) {
    throw std::invalid_argument("its version is " + version.dump() + ", and this hmm-p2p reads " +
                                std::to_string(wanted));
  }
}

/// Text that is not UTF-8, as a program's output may be, is mended and not refused.
inline std::string dump(const json& value, int indent = -1) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace);
}

inline json reasons_to_json(const std::map<memory_mode, std::string>& reasons) {
  json list = json::array();
  for (const auto& [mode, reason] : reasons) {
    list.push_back({{"mode", to_string(mode)}, {"reason", reason}});
  }
  return list;
}

inline std::map<memory_mode, std::string> reasons_from_json(const json& list) {
  std::map<memory_mode, std::string> reasons;
  for (const json& entry : list) {
    entry.at("reason").get_to(reasons[parse_mode(entry.at("mode").get<std::string>())]);
  }
  return reasons;
}

inline void to_json(json& out, const workload& work) {
  out = {{"tool", work.tool()},
         {"bytes", work.bytes},
         {"tx_depth", work.depth},
         {"mode", to_string(work.mode)},
         {"gpu_touch", work.touch_name()}};
}

inline void from_json(const json& in, workload& work) {
  work.op = parse_operation(in.at("tool").get<std::string>());
  work.bytes = bounded_at(in, "bytes", 1, largest_message);
  work.depth = static_cast<unsigned>(bounded_at(in, "tx_depth", 1, largest_depth));
  work.mode = parse_mode(in.at("mode").get<std::string>());
  if (work.uses_gpu()) work.touch = run::touch_rate::parse(in.at("gpu_touch").get<std::string>());
}

inline void to_json(json& out, const timing& time) {
  out = {{"messages", time.messages}, {"average", time.average}};
  if (time.typical) out["typical"] = *time.typical;
  if (time.p99) out["p99"] = *time.p99;
  if (time.chunk_bytes) out["chunk_bytes"] = *time.chunk_bytes;
}

inline void from_json(const json& in, timing& time) {
  time.messages = count_at(in, "messages");
  time.average = figure_at(in, "average");
  if (in.contains("typical")) time.typical = figure_at(in, "typical");
  if (in.contains("p99")) time.p99 = figure_at(in, "p99");
  if (in.contains("chunk_bytes")) time.chunk_bytes = count_at(in, "chunk_bytes");
}

inline void to_json(json& out, const tally& counts) {
  out = {{"pages_migrated", or_null(counts.pages_migrated)},
         {"nic_faults", or_null(counts.nic_faults)},
         {"payload_bytes_through_ram", or_null(counts.payload_bytes_through_ram)},
         {"pages", counts.pages},
         {"pages_on_gpu", counts.pages_on_gpu}};
}

inline void from_json(const json& in, tally& counts) {
  counts.pages_migrated = count_or_null_at(in, "pages_migrated");
  counts.nic_faults = count_or_null_at(in, "nic_faults");
  counts.payload_bytes_through_ram = count_or_null_at(in, "payload_bytes_through_ram");
  counts.pages = count_at(in, "pages");
  counts.pages_on_gpu = count_at(in, "pages_on_gpu");
}

inline void to_json(json& out, const host_info& host) {
  out = {{"kernel", host.kernel}, {"cpu", host.cpu}, {"cpus", host.cpus},
         {"nic", host.nic},       {"gpu", host.gpu}, {"emulated", host.emulated}};
  if (host.emulated_under) out["accelerator"] = name_of(*host.emulated_under);
}

inline void from_json(const json& in, host_info& host) {
  in.at("kernel").get_to(host.kernel);
  in.at("cpu").get_to(host.cpu);
  in.at("cpus").get_to(host.cpus);
  in.at("nic").get_to(host.nic);
  in.at("gpu").get_to(host.gpu);
  in.at("emulated").get_to(host.emulated);
  if (const auto name = in.find("accelerator"); name != in.end() && name->is_string()) {
    host.emulated_under = parse_accelerator(name->get<std::string>());
  }
}

}  // namespace hmm_p2p::bench
