// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/bits.hpp"

namespace mlx5_model {

enum class CommandStatus : u8 {
  ok = 0x0,
  bad_opcode = 0x2,
  bad_parameter = 0x3,
  bad_resource = 0x5,
  limit_exceeded = 0x8,
  bad_resource_state = 0x9,
  bad_qp_state = 0x10,
  bad_input_length = 0x50,
  bad_output_length = 0x51,
};

// Thrown by a command before it has changed anything. The driver gets the status.
struct CommandError {
  CommandStatus status;
  const char* reason;
};

inline void require(bool condition, const char* reason,
                    CommandStatus status = CommandStatus::bad_parameter) {
  if (!condition) throw CommandError{status, reason};
}

}  // namespace mlx5_model
