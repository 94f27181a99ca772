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

/// The limits of a file or a peer's message. No machine comes near them, and within them no sum,
/// ratio or logarithm overflows.
inline constexpr unsigned most_rounds = 1000;
inline constexpr std::uint64_t largest_count = std::uint64_t{1} << 53;
inline constexpr double smallest_figure = 1e-9;  ///< of a rate or a time that is not 0
inline constexpr double largest_figure = 1e15;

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

/// Runs that gave no figures, and were repeated.
struct repeats {
  repeats& operator+=(const repeats& other);
  [[nodiscard]] std::uint64_t total() const { return aborted + uncalibrated.value_or(0); }

  std::uint64_t aborted = 0;
  count uncalibrated = 0;  ///< perftest could not calibrate its clock; older files do not say
};

/// One run, both ends together.
struct sample {
  timing time{};
  tally counts{};
  double gpu_passes_per_s = 0;
  repeats before{};
};

struct result {
  [[nodiscard]] std::vector<double> averages() const;  ///< one for each round
  [[nodiscard]] spread average() const;
  [[nodiscard]] std::optional<double> median_of(std::optional<double> timing::* figure) const;
  [[nodiscard]] double gpu_passes_per_s() const;
  [[nodiscard]] tally total() const;
  [[nodiscard]] std::uint64_t messages() const;
  [[nodiscard]] repeats repeated() const;
  [[nodiscard]] std::size_t stalled_rounds() const;  ///< that completed no message
  /// So many rounds completed no message that the median says nothing.
  [[nodiscard]] bool stalls() const { return 2 * stalled_rounds() >= samples.size(); }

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
  repeats attempts{};
};

/// Results that are compared, in the order of `all_modes`.
using group = std::vector<const result*>;

struct results {
  [[nodiscard]] bool emulated() const;
  /// A `host` result may be in several.
  [[nodiscard]] std::vector<group> groups() const;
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
