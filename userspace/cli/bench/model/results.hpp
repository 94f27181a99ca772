// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "bench/model/workload.hpp"
#include "support/accelerator.hpp"
#include "support/statistics.hpp"

#include <map>
#include <optional>

namespace hmm_p2p::bench {

/// Empty where the machine does not count it.
using count = std::optional<std::uint64_t>;

/// What a tool reports for one run.
struct timing {
  std::uint64_t messages = 0;
  double average = 0;  ///< in the workload's unit
  std::optional<double> typical{};
  std::optional<double> p99{};
  count chunk_bytes{};  ///< that `staged` chose
};

/// Evidence of where the data went. An end or a run that did not count makes the sum unknown.
struct tally {
  tally& operator+=(const tally& other);

  count pages_migrated = 0;
  count nic_faults = 0;
  count payload_bytes_through_ram = 0;
  std::uint64_t pages = 0;
  std::uint64_t pages_on_gpu = 0;
};

/// One run, both ends together.
struct sample {
  timing time{};
  tally counts{};
  double gpu_passes_per_s = 0;
  std::uint64_t aborted_runs = 0;  ///< that came before this one, and lost their race with the GPU
};

struct result {
  [[nodiscard]] std::vector<double> averages() const;  ///< one for each round
  [[nodiscard]] spread average() const;
  [[nodiscard]] std::optional<double> median_of(std::optional<double> timing::* figure) const;
  [[nodiscard]] double gpu_passes_per_s() const;
  [[nodiscard]] tally total() const;
  [[nodiscard]] std::uint64_t messages() const;
  [[nodiscard]] std::uint64_t aborted_runs() const;

  workload work;
  std::vector<sample> samples;  ///< never empty
};

struct host_info {
  std::string kernel{};
  std::string cpu{};
  unsigned cpus = 0;
  std::string nic{};
  std::string gpu{};
  bool emulated = false;
  std::optional<accelerator> emulated_under{};
  std::string boot_id{};
  std::map<memory_mode, std::string> unavailable{};  ///< with the reason
};

/// What ran the emulated hosts: "TCG", "KVM", or for two that differ "KVM and TCG" or "KVM and
/// unknown". Empty if none of them says.
[[nodiscard]] std::string accelerators_of(const std::vector<host_info>& hosts);
/// What follows the name of a rate or a time: " (emulated, TCG)", or nothing on hardware.
[[nodiscard]] std::string emulation_mark(const std::vector<host_info>& hosts);

struct failure {
  workload work;
  std::string reason;
};

struct results {
  [[nodiscard]] bool emulated() const;
  /// Results that are compared, in the order of `all_modes`. A `host` result may be in several.
  [[nodiscard]] std::vector<std::vector<const result*>> groups() const;
  void add(const workload& work, const sample& run);

  std::string started{};
  std::vector<std::string> command{};
  std::vector<host_info> hosts{};
  unsigned seconds = 0;
  bool complete = false;
  std::vector<result> measured{};
  std::map<memory_mode, std::string> skipped{};
  std::vector<failure> failures{};
};

}  // namespace hmm_p2p::bench
