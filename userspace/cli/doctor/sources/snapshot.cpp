// SPDX-License-Identifier: GPL-2.0
#include "doctor/sources/snapshot.hpp"

#include "doctor/devices.hpp"
#include "doctor/limits.hpp"
#include "doctor/path.hpp"
#include "support/json_input.hpp"
#include "support/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace hmm_p2p::doctor {
namespace {

using json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::size_t longest_list = std::max(most_functions, most_pairs);

constexpr auto names(source) {
  return std::array{"live", "hwloc",    "lspci",   "nvidia-smi",
                    "nccl", "rocm-smi", "amd-smi", "xpu-smi"};
}
constexpr auto names(acs_state) { return std::array{"unknown", "unreadable", "absent", "present"}; }
constexpr auto names(outcome) {
  return std::array{"failed", "wrong-bytes", "migrated", "in-place", "not-run"};
}
constexpr auto names(probe_memory) { return std::array{"odp", "dmabuf"}; }
auto names(distance) {
  std::array<std::string_view, static_cast<std::size_t>(distance::sys) + 1> all;
  for (std::size_t i = 0; i < all.size(); ++i) all.at(i) = to_string(static_cast<distance>(i));
  return all;
}

// One list of fields for each structure serves both writing and reading.
#define FIELD(name) visit(#name, value.name);
#define FIELDS(type, ...)                                         \
  void for_each_field(type& value, const auto& visit) {           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(FIELD, __VA_ARGS__)) \
  }
FIELDS(pcie_link, speed, max_speed, width, max_width)
FIELDS(pci_function, address, description, driver, vendor, device, class_id, parent, root_bus,
       numa_node, acs, acs_control, bar_size, bar_limit, link, relaxed_ordering, iommu_domain, ats)
FIELDS(gpu_facts, name, model, pci, backend, vram_size, window_size, hmm, managed_memory, dmabuf,
       alias, coherent)
FIELDS(nic_facts, name, pci, problem, mlx5, odp, implicit_odp, odp_p2p, memory_fault_scheme)
FIELDS(transfer, result, detail)
FIELDS(probe, memory, not_run, write, read, asked, race)
FIELDS(pair_facts, gpu, nic, stated_distance, probes)
FIELDS(kernel_facts, release, has_series, odp_p2p, config)
FIELDS(acs_tally, ports, redirecting)
FIELDS(machine, origin, kernel, cpu_is_zen, is_virtual, numa_hidden, pci, gpus, nics, pairs,
       backend_problems, unnamed_ports, ignored)

template <typename Value>
concept optional_field = requires(Value value) { value.has_value(); };
template <typename Value>
concept list_field = requires(Value value) { value.emplace_back(); };
template <typename Value>
concept plain_field = std::is_arithmetic_v<Value> || requires { typename Value::value_type; };

template <typename Value>
json encode(Value& value) {
  if constexpr (optional_field<Value>) {
    return value ? encode(*value) : json();
  } else if constexpr (list_field<Value>) {
    json list = json::array();
    for (auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (std::is_enum_v<Value>) {
    return names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (plain_field<Value>) {
    return value;
  } else {
    json object;
    for_each_field(value, [&](const char* name, auto& field) { object[name] = encode(field); });
    return object;
  }
}

[[noreturn]] void reject(const std::string& where, const std::string& problem) {
  throw std::runtime_error("the snapshot is damaged: " + where + " " + problem);
}

template <typename Value>
void decode_plain(const json& stored, Value& value, const std::string& where) {
  try {
    stored.get_to(value);
  } catch (const json::type_error&) {
    reject(where, std::string("has the wrong type, ") + stored.type_name());
  }
  if constexpr (std::is_unsigned_v<Value> && !std::is_same_v<Value, bool>) {
    if (stored < 0 || stored != json(value)) reject(where, "is out of range");
  }
}

template <typename Value>
void decode(const json& stored, Value& value, const std::string& where) {
  if constexpr (optional_field<Value>) {
    if (!stored.is_null()) decode(stored, value.emplace(), where);
  } else if constexpr (list_field<Value>) {
    if (!stored.is_array()) reject(where, "is not a list");
    require_within(stored.size(), longest_list, "entries in " + where);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      decode(stored[i], value.emplace_back(), where + "[" + std::to_string(i) + "]");
    }
  } else if constexpr (std::is_enum_v<Value>) {
    std::string name;
    decode_plain(stored, name, where);
    const auto known = names(value);
    const auto found = std::find(known.begin(), known.end(), name);
    if (found == known.end()) reject(where, "has an unknown value");
    value = static_cast<Value>(found - known.begin());
  } else if constexpr (plain_field<Value>) {
    decode_plain(stored, value, where);
  } else {
    for_each_field(value, [&]<typename Field>(const char* name, Field& field) {
      if (stored.contains(name)) {
        decode(stored[name], field, where + "." + name);
      } else if (!optional_field<Field>) {
        reject(where + "." + name, "is missing");
      }
    });
  }
}

void check_references(const machine& facts) {
  const auto require = [](bool valid, const char* where) {
    if (!valid) reject(where, "refers to something that is not there");
  };
  const auto within = [](std::optional<std::size_t> index, std::size_t end) {
    return !index || *index < end;
  };
  for (std::size_t i = 0; i < facts.pci.size(); ++i) {
    require(within(facts.pci[i].parent, i), "a PCI function's parent");
  }
  for (const gpu_facts& gpu : facts.gpus) require(within(gpu.pci, facts.pci.size()), "a GPU");
  for (const nic_facts& nic : facts.nics) require(within(nic.pci, facts.pci.size()), "a NIC");
  for (const pair_facts& pair : facts.pairs) {
    require(pair.gpu < facts.gpus.size() && pair.nic < facts.nics.size(), "a pair");
  }
}

json or_null(const std::string& text) { return text.empty() ? json() : json(text); }

json describe(const findings& evidence) {
  json list = json::array();
  for (const finding& item : evidence) {
    list.push_back({{"topic", item.topic},
                    {"status", to_string(item.level)},
                    {"text", item.text},
                    {"advice", or_null(item.advice)}});
  }
  return list;
}

json describe(const std::vector<device_report>& devices) {
  json list = json::array();
  for (const device_report& device : devices) {
    list.push_back({{"name", device.name},
                    {"address", or_null(device.address)},
                    {"model", or_null(device.model)},
                    {"evidence", describe(device.evidence)}});
  }
  return list;
}

json describe(const diagnosis& report, const pair_report& pair) {
  return {{"gpu", report.gpus[pair.gpu].name},
          {"gpu_address", or_null(report.gpus[pair.gpu].address)},
          {"nic", report.nics[pair.nic].name},
          {"nic_address", or_null(report.nics[pair.nic].address)},
          {"distance", to_string(pair.length)},
          {"verdict", to_string(pair.result)},
          {"reason", pair.reason},
          {"broken_directions", pair.broken_directions},
          {"fix", or_null(pair.fix)},
          {"evidence", describe(report.all_evidence(pair))}};
}

json parse_document(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const std::invalid_argument& failure) {
    throw std::runtime_error("it is not valid JSON, or is past a limit: " +
                             std::string(failure.what()).substr(0, 200));
  }
}

}  // namespace

std::string to_snapshot(const machine& facts, const diagnosis& report) {
  json pairs = json::array();
  for (const pair_report& pair : report.pairs) pairs.push_back(describe(report, pair));
  machine stored = facts;
  json document{{"format", snapshot_format}, {"version", format_version}};
  document.get_ref<json::object_t&>().reserve(8);  // Growing would copy the pairs.
  document["pairs"] = std::move(pairs);
  document["message"] = or_null(report.message);
  document["evidence"] = describe(report.evidence);
  document["gpus"] = describe(report.gpus);
  document["nics"] = describe(report.nics);
  document["machine"] = encode(stored);
  return document.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

machine parse_snapshot(std::string_view text) {
  json document = parse_document(text);
  if (document["format"] != snapshot_format) {
    throw std::runtime_error("it is JSON, but not a doctor snapshot");
  }
  if (document["version"] != format_version) {
    throw std::runtime_error("the snapshot has version " +
                             document["version"].dump().substr(0, 20) +
                             ", and this hmm-p2p reads version " + std::to_string(format_version));
  }
  machine facts;
  decode(document["machine"], facts, "machine");
  check_references(facts);
  // The hmm-p2p that wrote it may have known fewer devices.
  if (facts.nics.empty() && facts.origin != source::live) complete_devices(facts);
  identify_devices(facts);
  return facts;
}

}  // namespace hmm_p2p::doctor
