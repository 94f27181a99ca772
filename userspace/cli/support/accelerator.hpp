// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hmm_p2p::inline support {

/// What runs a guest's instructions: QEMU's translator, or the host's CPU.
enum class accelerator { tcg, kvm };

/// "TCG" or "KVM".
[[nodiscard]] std::string name_of(accelerator kind);
[[nodiscard]] std::optional<accelerator> parse_accelerator(std::string_view name);

/// From the 12 bytes of CPUID leaf 0x40000000.
[[nodiscard]] std::optional<accelerator> accelerator_signed(std::string_view signature);
/// Empty on bare metal, under another hypervisor, and on a CPU that is not x86.
[[nodiscard]] std::optional<accelerator> this_accelerator();

}  // namespace hmm_p2p::inline support
