// SPDX-License-Identifier: GPL-2.0
// The link layers of captures that an Ethernet port can replay.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bits.hpp"

namespace mlx5_model {

// Where a frame goes to, if its capture does not say.
inline constexpr const char* kSuppliedAddress = "02:00:00:00:00:01";

// Empty for a packet that Ethernet cannot carry, such as a netlink or CAN message.
using MakeFrame = std::optional<std::vector<u8>> (*)(ConstBytes packet);

struct LinkLayer {
  // Takes one of libpcap's DLT_ values.
  explicit LinkLayer(int type);

  std::string name;
  bool is_ethernet;
  MakeFrame make_frame;  // null if there is no way
};

}  // namespace mlx5_model
