// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/gpu.hpp>
#include <hmm_p2p/nic_model.hpp>

namespace hmm_p2p::test {

inline constexpr const char* lab_nic = "mlx5_0";
inline constexpr const char* full_window_test_gpu = "testgpu0";
inline constexpr const char* half_window_gpu = "testgpu1";
inline constexpr const char* windowless_gpu = "testgpu2";

/// Throws outside the lab's guest: the tests unload drivers and change machine-wide settings.
void require_lab();

/// The GPU that `lab vm --gpu` chose. The NIC reaches all of its VRAM.
[[nodiscard]] const char* first_gpu();

/// What manages that GPU's memory.
enum class gpu_driver { testgpu, drm, amdgpu };

[[nodiscard]] gpu_driver first_gpu_driver();

/// In bytes. amdgpu keeps a process's page tables in VRAM until it exits, so there only this
/// process's data counts, and the guest's `vram-check` sees to the rest.
[[nodiscard]] std::uint64_t vram_in_use(const gpu& owner);

/// Whether the topology lets the NIC reach the GPUs. The kernel is not asked, so that one without
/// the series fails the tests.
[[nodiscard]] bool has_route();

/// Whether the NIC is given the GPUs' bus addresses although an IOMMU translates its other DMA.
[[nodiscard]] bool route_bypasses_an_iommu();

/// In mlx5's memory fault scheme a fault names a page and a prefetch window, and no work request.
[[nodiscard]] bool uses_memory_scheme();

/// Whether the NIC does at random all that a card may do. How often it faults is then its choice.
[[nodiscard]] bool is_hostile();

/// Whether its faults may have the driver map pages beside those of the message.
[[nodiscard]] bool maps_neighbours();

[[nodiscard]] nic_model open_model();

}  // namespace hmm_p2p::test
