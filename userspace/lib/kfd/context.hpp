// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/error.hpp>

#include "../src/range_table.hpp"
#include "../src/system_files.hpp"
#include "topology.hpp"

#include <linux/kfd_ioctl.h>
#include <sys/types.h>

namespace hmm_p2p::kfd {

/// This process on one GPU. amdkfd binds the two once and until the process ends, so a context is
/// never destroyed, and all that open the GPU share it. A forked child gets a new one.
class context {
 public:
  [[nodiscard]] static context& of(const node& where);
  /// Whether `HMM_P2P_KFD_XNACK` asks for retry faults.
  [[nodiscard]] static bool wants_retry_faults();

  [[nodiscard]] const node& device() const noexcept { return device_; }
  [[nodiscard]] const file_descriptor& kfd_file() const noexcept { return kfd_; }
  [[nodiscard]] const file_descriptor& render_file() const noexcept { return render_; }
  [[nodiscard]] bool has_retry_faults() const noexcept { return retry_faults_ == true; }
  [[nodiscard]] range_table& fixed_ranges() noexcept { return fixed_ranges_; }

  /// `action` ends with a word that the GPU's name can follow.
  template <typename Argument>
  Argument call(unsigned long command, Argument argument, const char* action) const {
    if (const int code = try_ioctl(kfd_, command, &argument); code != 0) {
      throw_errno(action + (" " + device_.info.name), code);
    }
    return argument;
  }

  /// Sets attributes of the pages that overlap `bytes`, which may move them and map them.
  void set_attributes(const_byte_span bytes,
                      std::initializer_list<kfd_ioctl_svm_attribute> attributes,
                      const char* action) const;

  /// Throws if a GPU has made an access that the driver refused. No queue of the process runs after
  /// that.
  void require_no_fault() const;

  /// Moves pages to RAM, and counts them as evicted.
  void evict(const_byte_span bytes);
  [[nodiscard]] migration_counters counters() const;

 private:
  explicit context(node where);

  void choose_fault_mode();
  [[nodiscard]] std::uint64_t driver_count(const char* name) const;

  const node device_;
  const pid_t owner_;
  const file_descriptor kfd_;
  const file_descriptor render_;
  std::optional<bool> retry_faults_;  ///< empty until the driver has agreed
  std::uint32_t fault_event_ = 0;
  range_table fixed_ranges_;
  mutable std::mutex eviction_mutex_;
  std::uint64_t evicted_ = 0;
};

/// The driver's counts are listed under the PID that the initial namespace has for a process.
[[nodiscard]] bool can_find_counters();

}  // namespace hmm_p2p::kfd
