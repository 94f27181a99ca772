// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/odp_state.hpp>

#include <map>
#include <mutex>
#include <string>

namespace hmm_p2p::run {

/// What became of one process's requests for the direct path, by the kernel's own counts.
struct asked_report {
  static constexpr int version = 1;

  /// One line each, without a newline.
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] std::string to_text() const;

  std::uint64_t regions = 0;
  std::uint64_t regions_opted_in = 0;
  bool counted = true;           ///< false if the kernel did not tell for some region
  std::uint64_t peer_pages = 0;  ///< when their region was deregistered, as is the next
  std::uint64_t ram_pages = 0;
  std::uint64_t pages_migrated = 0;
};

/// The ODP regions to which `access_odp_p2p` was added. It is thread-safe.
class asked_regions {
 public:
  /// Warns, once, if the flag has no effect.
  void add(const ibv_mr* region);
  /// Before a re-registration, which may restart the region's counts. False if it was not here.
  bool withdraw(const ibv_mr* region);
  /// Before a deregistration, and before a device is closed with regions left on it.
  void retire(const ibv_mr* region);
  /// Retires the rest.
  [[nodiscard]] asked_report finish();

 private:
  /// For each region, the migrations that `report_` already holds.
  using ledger = std::map<const ibv_mr*, std::uint64_t>;

  std::optional<odp_state> remove(ledger::iterator entry);
  void retire(ledger::iterator entry);

  std::mutex mutex_;
  ledger regions_;
  asked_report report_;
  bool warned_ = false;
};

}  // namespace hmm_p2p::run
