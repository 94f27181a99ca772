// SPDX-License-Identifier: GPL-2.0
// What the two runtimes do in different ways: nvidia.cpp and amd.cpp.
#pragma once

#include "runtime.hpp"

namespace hmm_p2p::cuda::vendor {

/// Empty if the kernel driver is there.
[[nodiscard]] std::string missing_driver();
/// The device file without which the runtime finds no GPU.
[[nodiscard]] const char* control_file();

/// Returns what undoes a later selection of a device by this thread. It does not throw.
[[nodiscard]] std::function<void()> remember_selection();

[[nodiscard]] bool exports_dmabuf(int ordinal);

// For the rest, the device is selected.

[[nodiscard]] file_descriptor export_dmabuf(byte_span vram);

enum class origin { system, managed, pinned };
[[nodiscard]] origin origin_of(const void* address);

/// To RAM, without an ordinal.
[[nodiscard]] status prefetch(byte_span bytes, std::optional<int> ordinal, stream queue);

/// What to call in order to make a peer's completed writes visible to kernels. Empty if the
/// hardware does that by itself.
[[nodiscard]] std::function<void()> remote_write_flusher(int ordinal);

}  // namespace hmm_p2p::cuda::vendor
