// SPDX-License-Identifier: GPL-2.0
// Raw packet queues and receive steering. Only a model with an Ethernet port has these.
#include <bit>

#include "commands/command.hpp"
#include "ethernet/ethernet_port.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kNicReceive = 0;
constexpr u32 kDisconnectRoot = 1;
constexpr u32 kEthernetMtu = 9216;
constexpr u32 kLocalMacPrefix = 0x0200;

EthernetPort& port_of(const Command& command) { return *command.ethernet; }

// The commands that name a flow table all do so in one place.
FlowTable& table_of(const Command& command) {
  return port_of(command).tables.at(get(command.in, IFC(destroy_flow_table_in, table_id)));
}

void query_vport(const Command& command) {
  const Bytes context = part(command.out, IFC(query_nic_vport_context_out, nic_vport_context));
  const Port& port = command.hca.port;
  put(context, IFC(nic_vport_context, mtu), kEthernetMtu);
  put(context, IFC(nic_vport_context, system_image_guid), port.guid());
  put(context, IFC(nic_vport_context, port_guid), port.guid());
  put(context, IFC(nic_vport_context, node_guid), port.guid());
  put(context, IFC(nic_vport_context, permanent_address.mac_addr_47_32), kLocalMacPrefix);
  put(context, IFC(nic_vport_context, permanent_address.mac_addr_31_0), port.lid());
}

// The driver turns RoCE on and off, which makes no difference to a port that has no GID.
void modify_vport(const Command& command) {
  const u32 selected = get(command.in, IFC(modify_nic_vport_context_in, field_select));
  require(std::has_single_bit(selected) &&
              get(command.in, IFC(modify_nic_vport_context_in, field_select.roce_en)) != 0,
          "only roce_en can be changed");
}

void alloc_transport_domain(const Command& command) {
  put(command.out, IFC(alloc_transport_domain_out, transport_domain),
      port_of(command).transport_domains.create());
}

void dealloc_transport_domain(const Command& command) {
  port_of(command).transport_domains.destroy(
      get(command.in, IFC(dealloc_transport_domain_in, transport_domain)));
}

void alloc_counters(const Command& command) {
  put(command.out, IFC(alloc_q_counter_out, counter_set_id),
      port_of(command).counter_sets.create());
}

void dealloc_counters(const Command& command) {
  port_of(command).counter_sets.destroy(get(command.in, IFC(dealloc_q_counter_in, counter_set_id)));
}

void query_counters(const Command& command) {
  auto& set =
      port_of(command).counter_sets.at(get(command.in, IFC(query_q_counter_in, counter_set_id)));
  put(command.out, IFC(query_q_counter_out, out_of_buffer), set.out_of_buffer);
  if (get<bool>(command.in, IFC(query_q_counter_in, clear))) set.out_of_buffer = 0;
}

void create_rq(const Command& command) {
  put(command.out, IFC(create_rq_out, rqn),
      port_of(command).queues.create(command.hca, owner_of(command.in),
                                     tail(command.in, IFC(create_rq_in, ctx))));
}

void modify_rq(const Command& command) {
  port_of(command).queues.at(get(command.in, IFC(modify_rq_in, rqn))).modify(command.in);
  port_of(command).update();
}

void query_rq(const Command& command) {
  const auto& queue = port_of(command).queues.at(get(command.in, IFC(query_rq_in, rqn)));
  queue.query(part(command.out, IFC(query_rq_out, rq_context)));
}

void destroy_rq(const Command& command) {
  port_of(command).queues.destroy(get(command.in, IFC(destroy_rq_in, rqn)));
}

void create_tir(const Command& command) {
  EthernetPort& port = port_of(command);
  require(get(command.in, IFC(create_tir_in, ctx.disp_type)) == MLX5_TIRC_DISP_TYPE_DIRECT,
          "no receive-side scaling");
  put(command.out, IFC(create_tir_out, tirn),
      port.receivers.create(port.queues.hold(get(command.in, IFC(create_tir_in, ctx.inline_rqn)))));
}

void destroy_tir(const Command& command) {
  port_of(command).receivers.destroy(get(command.in, IFC(destroy_tir_in, tirn)));
}

void create_table(const Command& command) {
  require(get(command.in, IFC(create_flow_table_in, table_type)) == kNicReceive,
          "only receive steering");
  put(command.out, IFC(create_flow_table_out, table_id),
      port_of(command).tables.create(
          part(command.in, IFC(create_flow_table_in, flow_table_context))));
}

void modify_table(const Command& command) {
  table_of(command).set_miss_action(
      part(command.in, IFC(modify_flow_table_in, flow_table_context)));
}

void destroy_table(const Command& command) {
  port_of(command).tables.destroy(get(command.in, IFC(destroy_flow_table_in, table_id)));
  port_of(command).update();
}

void set_root(const Command& command) {
  EthernetPort& port = port_of(command);
  if (get(command.in, IFC(set_flow_table_root_in, op_mod)) == kDisconnectRoot) {
    port.root_table.reset();
    return;
  }
  const u32 table = get(command.in, IFC(set_flow_table_root_in, table_id));
  port.tables.at(table);
  port.root_table = table;
}

void create_group(const Command& command) {
  put(command.out, IFC(create_flow_group_out, group_id),
      table_of(command).create_group(command.in));
}

void destroy_group(const Command& command) {
  table_of(command).destroy_group(get(command.in, IFC(destroy_flow_group_in, group_id)));
}

void set_rule(const Command& command) {
  table_of(command).set_rule(get(command.in, IFC(set_fte_in, flow_index)),
                             tail(command.in, IFC(set_fte_in, flow_context)));
  port_of(command).update();
}

void delete_rule(const Command& command) {
  table_of(command).delete_rule(get(command.in, IFC(delete_fte_in, flow_index)));
  port_of(command).update();
}

constexpr std::array kEthernetHandlers = {
    HANDLER(QUERY_NIC_VPORT_CONTEXT, query_nic_vport_context_in, query_vport),
    HANDLER(MODIFY_NIC_VPORT_CONTEXT, modify_nic_vport_context_in, modify_vport),
    HANDLER(ALLOC_TRANSPORT_DOMAIN, alloc_transport_domain_in, alloc_transport_domain),
    HANDLER(DEALLOC_TRANSPORT_DOMAIN, dealloc_transport_domain_in, dealloc_transport_domain),
    HANDLER(ALLOC_Q_COUNTER, alloc_q_counter_in, alloc_counters),
    HANDLER(DEALLOC_Q_COUNTER, dealloc_q_counter_in, dealloc_counters),
    HANDLER(QUERY_Q_COUNTER, query_q_counter_in, query_counters),
    HANDLER(CREATE_RQ, create_rq_in, create_rq),
    HANDLER(MODIFY_RQ, modify_rq_in, modify_rq),
    HANDLER(QUERY_RQ, query_rq_in, query_rq),
    HANDLER(DESTROY_RQ, destroy_rq_in, destroy_rq),
    HANDLER(CREATE_TIR, create_tir_in, create_tir),
    HANDLER(DESTROY_TIR, destroy_tir_in, destroy_tir),
    HANDLER(CREATE_FLOW_TABLE, create_flow_table_in, create_table),
    HANDLER(MODIFY_FLOW_TABLE, modify_flow_table_in, modify_table),
    HANDLER(DESTROY_FLOW_TABLE, destroy_flow_table_in, destroy_table),
    HANDLER(SET_FLOW_TABLE_ROOT, set_flow_table_root_in, set_root),
    HANDLER(CREATE_FLOW_GROUP, create_flow_group_in, create_group),
    HANDLER(DESTROY_FLOW_GROUP, destroy_flow_group_in, destroy_group),
    HANDLER(SET_FLOW_TABLE_ENTRY, set_fte_in, set_rule),
    HANDLER(DELETE_FLOW_TABLE_ENTRY, delete_fte_in, delete_rule),
};

}  // namespace

CommandHandlers ethernet_commands() { return kEthernetHandlers; }

}  // namespace mlx5_model
