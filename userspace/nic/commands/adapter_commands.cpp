// SPDX-License-Identifier: GPL-2.0
// Bringing the function up and down.
#include <string_view>

#include "commands/command.hpp"
#include "ethernet/ethernet_port.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kInterfaceStep = 1;
constexpr u32 kMellanoxOui = 0x0002c9;
constexpr std::string_view kBoardId = "MLX5_MODEL";

void succeed(const Command& /*command*/) {}

// Also after a driver that never shut down, as with kexec.
void start_afresh(const Command& command) {
  if (command.ethernet != nullptr) command.ethernet->reset();
  command.hca.reset();
}

void query_issi(const Command& command) {
  put(command.out, IFC(query_issi_out, current_issi), kInterfaceStep);
  put(command.out, IFC(query_issi_out, supported_issi_dw0), 1 << kInterfaceStep);
}

void set_issi(const Command& command) {
  require(get(command.in, IFC(set_issi_in, current_issi)) == kInterfaceStep, "unsupported ISSI");
}

void query_adapter(const Command& command) {
  const Bytes adapter = part(command.out, IFC(query_adapter_out, query_adapter_struct));
  put(adapter, IFC(query_adapter_param_block, ieee_vendor_id), kMellanoxOui);
  copy_bytes(part(adapter, IFC(query_adapter_param_block, vsd_contd_psid)),
             {reinterpret_cast<const u8*>(kBoardId.data()), kBoardId.size()});
}

void alloc_uar(const Command& command) {
  put(command.out, IFC(alloc_uar_out, uar), command.hca.uars.create());
}

void dealloc_uar(const Command& command) {
  command.hca.uars.destroy(get(command.in, IFC(dealloc_uar_in, uar)));
}

constexpr std::array kAdapterHandlers = {
    HANDLER(ENABLE_HCA, enable_hca_in, start_afresh),
    HANDLER(DISABLE_HCA, disable_hca_in, start_afresh),
    HANDLER(INIT_HCA, nop_in, succeed),
    HANDLER(TEARDOWN_HCA, teardown_hca_in, succeed),
    HANDLER(NOP, nop_in, succeed),
    HANDLER(QUERY_PAGES, query_pages_in, succeed),  // it needs none
    HANDLER(QUERY_LAG, nop_in, succeed),            // it is in none; UCX asks all the same
    HANDLER(QUERY_ISSI, query_issi_in, query_issi),
    HANDLER(SET_ISSI, set_issi_in, set_issi),
    HANDLER(QUERY_ADAPTER, query_adapter_in, query_adapter),
    HANDLER(ALLOC_UAR, alloc_uar_in, alloc_uar),
    HANDLER(DEALLOC_UAR, dealloc_uar_in, dealloc_uar),
};

}  // namespace

CommandHandlers adapter_commands() { return kAdapterHandlers; }

}  // namespace mlx5_model
