// SPDX-License-Identifier: GPL-2.0
// The port as the driver sees it: always active, with no subnet manager needed.
#include "commands/command.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"
#include "net/subnet_administrator.hpp"

namespace mlx5_model {
namespace {

enum class RegisterId : u16 {
  mtu = 0x5003,
  type_and_speed = 0x5004,
  virtual_lanes = 0x500f,
  node_description = 0x6001,
  host_endianness = 0x7004,
};

constexpr u32 kPortActive = 4;
constexpr u32 kLinkUp = 5;
constexpr u32 kWidth4x = 1 << 2;
constexpr u32 kSpeedEdr = 1 << 5;
constexpr u32 kEthernet100G = 1 << 20;
constexpr u32 kEveryIndex = 0xffff;
constexpr u32 kGids = 8;
constexpr u32 kPkeys = 128;

void access_register(const Command& command) {
  const ConstBytes written = tail(command.in, IFC(access_register_in, register_data));
  const Bytes data = tail(command.out, IFC(access_register_out, register_data));
  copy_bytes(data, written);
  switch (get<RegisterId>(command.in, IFC(access_register_in, register_id))) {
    case RegisterId::mtu:
      put(data, IFC(pmtu_reg, max_mtu), kPortMtu);
      put(data, IFC(pmtu_reg, admin_mtu), kPortMtu);
      put(data, IFC(pmtu_reg, oper_mtu), kPortMtu);
      break;
    case RegisterId::type_and_speed:
      put(data, IFC(ptys_reg, ib_link_width_oper), kWidth4x);
      put(data, IFC(ptys_reg, ib_proto_oper), kSpeedEdr);
      put(data, IFC(ptys_reg, eth_proto_oper), kEthernet100G);
      break;
    case RegisterId::virtual_lanes:
      put(data, IFC(pvlc_reg, vl_hw_cap), 1);
      break;
    case RegisterId::node_description:
      if (get(command.in, IFC(access_register_in, op_mod)) ==
          MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE) {
        copy_bytes(command.hca.node_description, written);
      }
      copy_bytes(data, command.hca.node_description);
      break;
    case RegisterId::host_endianness:
      break;
    default:
      throw CommandError{CommandStatus::bad_parameter, "no such register"};
  }
}

void query_vport_context(const Command& command) {
  const Port& port = command.hca.port;
  const Bytes context = part(command.out, IFC(query_hca_vport_context_out, hca_vport_context));
  put(context, IFC(hca_vport_context, port_physical_state), kLinkUp);
  put(context, IFC(hca_vport_context, port_state), kPortActive);
  put(context, IFC(hca_vport_context, vport_state), kPortActive);
  put(context, IFC(hca_vport_context, system_image_guid), port.guid());
  put(context, IFC(hca_vport_context, port_guid), port.guid());
  put(context, IFC(hca_vport_context, node_guid), port.guid());
  put(context, IFC(hca_vport_context, lid), port.lid());
  put(context, IFC(hca_vport_context, sm_lid), kSubnetManagerLid);
  put(context, IFC(hca_vport_context, cap_mask1), port.capabilities);
  put(context, IFC(hca_vport_context, cap_mask1_field_select), ~u32{0});
}

// The connection manager announces itself with this.
void modify_vport_context(const Command& command) {
  const ConstBytes context = part(command.in, IFC(modify_hca_vport_context_in, hca_vport_context));
  const u32 mask = get(context, IFC(hca_vport_context, cap_mask1_field_select));
  u32& capabilities = command.hca.port.capabilities;
  capabilities = (capabilities & ~mask) | (get(context, IFC(hca_vport_context, cap_mask1)) & mask);
}

// The two commands have one layout.
template <void (MulticastGroups::*Change)(const Gid&, u32)>
void change_group(const Command& command) {
  const u32 qpn = get(command.in, IFC(attach_to_mcg_in, qpn));
  command.hca.qps.at(qpn);
  Gid group{};
  copy_bytes(group, part(command.in, IFC(attach_to_mcg_in, multicast_gid)));
  (command.hca.port.groups.*Change)(group, qpn);
}

// Only the first entry of each table is set.
bool asks_for_first(u32 index, u32 table_size) {
  require(index < table_size || index == kEveryIndex, "index beyond the table");
  return index == 0 || index == kEveryIndex;
}

void query_vport_gid(const Command& command) {
  const u32 index = get(command.in, IFC(query_hca_vport_gid_in, gid_index));
  put(command.out, IFC(query_hca_vport_gid_out, gids_num), index == kEveryIndex ? kGids : 1);
  if (asks_for_first(index, kGids)) {
    copy_bytes(tail(command.out, IFC(query_hca_vport_gid_out, gid)), command.hca.port.gid());
  }
}

void query_vport_pkey(const Command& command) {
  if (asks_for_first(get(command.in, IFC(query_hca_vport_pkey_in, pkey_index)), kPkeys)) {
    put(tail(command.out, IFC(query_hca_vport_pkey_out, pkey)), IFC(pkey, pkey), kDefaultPkey);
  }
}

// The port has no management agent: every datagram is answered with "unsupported attribute".
void process_mad(const Command& command) {
  constexpr Field kMethod = bytes_at(3, 1);
  constexpr Field kStatus = bytes_at(4, 2);
  constexpr u8 kGetResponse = 0x81;
  constexpr u16 kUnsupported = 0x000c;
  const Bytes response = part(command.out, IFC(mad_ifc_out, response_mad_packet));
  copy_bytes(response, part(command.in, IFC(mad_ifc_in, mad)));
  put(response, kMethod, kGetResponse);
  put(response, kStatus, kUnsupported);
}

constexpr std::array kPortHandlers = {
    HANDLER(ACCESS_REG, access_register_in, access_register),
    HANDLER(QUERY_HCA_VPORT_CONTEXT, query_hca_vport_context_in, query_vport_context),
    HANDLER(MODIFY_HCA_VPORT_CONTEXT, modify_hca_vport_context_in, modify_vport_context),
    HANDLER(ATTACH_TO_MCG, attach_to_mcg_in, change_group<&MulticastGroups::attach>),
    HANDLER(DETACH_FROM_MCG, detach_from_mcg_in, change_group<&MulticastGroups::detach>),
    HANDLER(QUERY_HCA_VPORT_GID, query_hca_vport_gid_in, query_vport_gid),
    HANDLER(QUERY_HCA_VPORT_PKEY, query_hca_vport_pkey_in, query_vport_pkey),
    HANDLER(MAD_IFC, mad_ifc_in, process_mad),
};

}  // namespace

CommandHandlers port_commands() { return kPortHandlers; }

}  // namespace mlx5_model
