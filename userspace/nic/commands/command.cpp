// SPDX-License-Identifier: GPL-2.0
#include "commands/command.hpp"

#include "device/log.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

const CommandHandler* find_handler(u16 opcode, bool ethernet) {
  for (const CommandHandlers handlers : {memory_commands(), queue_commands(), port_commands(),
                                         adapter_commands(), capability_commands(), devx_commands(),
                                         ethernet ? ethernet_commands() : CommandHandlers()}) {
    const auto found = std::ranges::find(handlers, opcode, &CommandHandler::opcode);
    if (found != handlers.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

void execute_command(const Command& command) {
  // Every command starts as NOP does.
  const auto opcode = get<u16>(command.in, IFC(nop_in, opcode));
  const CommandHandler* handler = find_handler(opcode, command.ethernet != nullptr);
  try {
    require(handler != nullptr, "not implemented", CommandStatus::bad_opcode);
    require(command.in.size() >= handler->least_input, "input too short",
            CommandStatus::bad_input_length);
    handler->execute(command);
    trace("%s", handler->name);
  } catch (const CommandError& error) {
    trace("command %#x (%s) rejected: %s", opcode, handler != nullptr ? handler->name : "unknown",
          error.reason);
    ++command.hca.counters[Counter::rejected_commands];
    std::ranges::fill(command.out, 0);
    put(command.out, IFC(nop_out, status), error.status);
  }
}

}  // namespace mlx5_model
