// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/nic_model.hpp>

namespace hmm_p2p::test {

inline constexpr const char* lab_nic = "mlx5_0";
inline constexpr const char* full_window_gpu = "testgpu0";
inline constexpr const char* half_window_gpu = "testgpu1";
inline constexpr const char* windowless_gpu = "testgpu2";

/// Throws outside the lab's guest: the tests unload drivers and change machine-wide settings.
void require_lab();

/// Whether the topology lets the NIC reach the GPUs. The kernel is not asked, so that one without
/// the series fails the tests.
[[nodiscard]] bool has_route();

/// Whether the NIC is given the GPUs' bus addresses although an IOMMU translates its other DMA.
[[nodiscard]] bool route_bypasses_an_iommu();

/// In mlx5's memory fault scheme a fault names a page and a prefetch window, and no work request.
[[nodiscard]] bool uses_memory_scheme();

[[nodiscard]] nic_model open_model();

}  // namespace hmm_p2p::test
