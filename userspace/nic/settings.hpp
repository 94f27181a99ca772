// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bits.hpp"
#include "device/clock.hpp"
#include "device/fabric.hpp"

namespace mlx5_model {

enum class Profile { connectx_5, connectx_7 };
enum class FaultScheme { transport, memory };

// What kind of card this is, and where it is plugged in.
struct Settings {
  std::vector<std::string> peers;
  std::vector<std::string> vfio_peers;
  PeerRoute peer_route = PeerRoute::through_switch;
  Profile profile = Profile::connectx_5;
  FaultScheme fault_scheme = FaultScheme::transport;
  std::optional<u64> hostile_seed;
  bool breaks_fence = false;  // peer writes land after the invalidation that should wait for them
  u16 lid = 1;
  std::string capture;                 // makes the port Ethernet
  Duration max_gap = Duration::max();  // between its packets
};

}  // namespace mlx5_model
