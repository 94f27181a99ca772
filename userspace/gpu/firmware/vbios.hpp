// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <vector>

#include "base/bits.hpp"

namespace amdgpu_model {

/// An ATOM BIOS with no code, and only the two data tables that amdgpu cannot do without.
[[nodiscard]] std::vector<u8> make_vbios();

}  // namespace amdgpu_model
