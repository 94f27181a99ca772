// SPDX-License-Identifier: GPL-2.0
// User contexts and their memory. DEVX's other commands are the kernel's own, with a context.
#include "commands/command.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

void create_uctx(const Command& command) {
  require(get(command.in, IFC(create_uctx_in, uctx.cap)) == 0, "no such privilege");
  put(command.out, IFC(create_uctx_out, uid), command.hca.user_contexts.create());
}

void destroy_uctx(const Command& command) {
  command.hca.user_contexts.destroy(get(command.in, IFC(destroy_uctx_in, uid)));
}

void create_umem(const Command& command) {
  command.hca.user_contexts.at(owner_of(command.in));
  put(command.out, IFC(create_umem_out, umem_id), command.hca.umems.create(command.in));
}

void destroy_umem(const Command& command) {
  command.hca.umems.destroy(get(command.in, IFC(destroy_umem_in, umem_id)));
  command.hca.peer_writes.fence();
}

constexpr std::array kDevxHandlers = {
    HANDLER(CREATE_UCTX, create_uctx_in, create_uctx),
    HANDLER(DESTROY_UCTX, destroy_uctx_in, destroy_uctx),
    HANDLER(CREATE_UMEM, create_umem_in, create_umem),
    HANDLER(DESTROY_UMEM, destroy_umem_in, destroy_umem),
};

}  // namespace

CommandHandlers devx_commands() { return kDevxHandlers; }

}  // namespace mlx5_model
