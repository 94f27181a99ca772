// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <vector>

#include "base/bits.hpp"
#include "device/fabric.hpp"

namespace mlx5_model {

enum class FaultScheme { transport, memory };

// What kind of card this is, and where it is plugged in.
struct Settings {
  std::vector<std::string> peers;
  std::vector<std::string> vfio_peers;
  PeerRoute peer_route = PeerRoute::through_switch;
  FaultScheme fault_scheme = FaultScheme::transport;
  u16 lid = 1;
  std::string capture;  // makes the port Ethernet
};

}  // namespace mlx5_model
