// SPDX-License-Identifier: GPL-2.0
// How one region asks for the direct path, and learns what it got. Both work on plain verbs objects
// and need no privilege. The kernel's numbers are provisional until upstream assigns them.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>

namespace hmm_p2p {

/// An access flag. Beside IBV_ACCESS_ON_DEMAND it lets the NIC reach the region's pages on a GPU,
/// whatever the `odp_p2p` switch says. A kernel that does not know it ignores it.
inline constexpr unsigned access_odp_p2p = 1U << 21;

/// In `ibv_odp_caps::general_caps`: the device honours `access_odp_p2p`.
inline constexpr std::uint64_t odp_support_p2p = 1U << 2;

/// Counts are in pages of `page_size()`.
struct odp_state {
  bool p2p = false;              ///< the region is opted in, by the flag or by the switch
  std::uint64_t peer_pages = 0;  ///< mapped in the NIC now, as is the next
  std::uint64_t ram_pages = 0;
  std::uint64_t migrated_pages = 0;  ///< to RAM for this region, since it was registered

  bool operator==(const odp_state&) const = default;
};

/// Empty if the region is not on demand, or the kernel or the driver does not tell.
[[nodiscard]] std::optional<odp_state> odp_state_of(const ibv_mr& region);

}  // namespace hmm_p2p
