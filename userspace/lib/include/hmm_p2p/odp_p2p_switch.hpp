// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

namespace hmm_p2p {

inline constexpr const char* odp_p2p_path = "/sys/module/mlx5_ib/parameters/odp_p2p";

/// Whether ODP regions registered from now on reach GPU pages in place. Empty if the kernel lacks
/// the series, or mlx5_ib is not loaded.
[[nodiscard]] std::optional<bool> odp_p2p_enabled();
void set_odp_p2p(bool enabled);

/// Sets the machine-wide switch and restores it on destruction. A kernel without the switch counts
/// as off: asking for off succeeds there, and asking for on throws ENOTSUP.
class odp_p2p_guard {
 public:
  explicit odp_p2p_guard(bool enabled);
  odp_p2p_guard(const odp_p2p_guard&) = delete;
  odp_p2p_guard& operator=(const odp_p2p_guard&) = delete;
  ~odp_p2p_guard() { restore(); }

  /// Async-signal-safe.
  void restore() const noexcept;

 private:
  std::optional<bool> to_restore_;
};

}  // namespace hmm_p2p
