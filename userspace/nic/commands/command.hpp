// SPDX-License-Identifier: GPL-2.0
// The firmware. Each file beside this one holds the commands for one subject, and a table of them.
#pragma once

#include "base/bits.hpp"

namespace mlx5_model {

class EthernetPort;
class Hca;

struct Command {
  Hca& hca;
  EthernetPort* ethernet;  // null with an InfiniBand port
  ConstBytes in;
  Bytes out;  // comes zeroed
};

struct CommandHandler {
  u16 opcode;
  const char* name;
  std::size_t least_input;
  void (*execute)(const Command& command);  // may throw CommandError
};

// Needs hca/ifc.hpp.
#define HANDLER(opcode, input, execute) \
  CommandHandler { MLX5_CMD_OP_##opcode, #opcode, IFC_BYTES(input), execute }

using CommandHandlers = std::span<const CommandHandler>;

[[nodiscard]] CommandHandlers adapter_commands();
[[nodiscard]] CommandHandlers capability_commands();
[[nodiscard]] CommandHandlers port_commands();
[[nodiscard]] CommandHandlers memory_commands();
[[nodiscard]] CommandHandlers queue_commands();
[[nodiscard]] CommandHandlers devx_commands();
[[nodiscard]] CommandHandlers ethernet_commands();

// Whatever goes wrong, the output's status says so.
void execute_command(const Command& command);

}  // namespace mlx5_model
