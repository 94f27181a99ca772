// SPDX-License-Identifier: GPL-2.0
#include "tests/ethernet_driver.hpp"

#include "hca/ifc.hpp"

namespace mlx5_model::test {
namespace {

u32 create_table(Driver& driver, u32 level, std::optional<u32> on_miss) {
  std::vector<u8> command = COMMAND(CREATE_FLOW_TABLE, create_flow_table_in);
  const Bytes context = part(command, IFC(create_flow_table_in, flow_table_context));
  put(context, IFC(flow_table_context, level), level);
  put(context, IFC(flow_table_context, log_size), 4);
  put(context, IFC(flow_table_context, table_miss_action), on_miss.has_value());
  put(context, IFC(flow_table_context, table_miss_id), on_miss.value_or(0));
  return driver.execute(command).number();
}

}  // namespace

std::vector<u8> udp_frame(u16 port, u8 fill, std::size_t size) {
  constexpr std::size_t kHeaders = 14 + 20 + 8;
  std::vector<u8> frame(kHeaders);
  put(frame, bytes_at(12, 2), 0x0800);
  put(frame, bytes_at(14, 1), 0x45);
  put(frame, bytes_at(23, 1), 17);
  put(frame, bytes_at(36, 2), port);
  frame.resize(kHeaders + size, fill);
  return frame;
}

std::vector<u8> pcap_of(const std::vector<std::vector<u8>>& frames) {
  std::vector<u8> file(24);
  put(file, bytes_at(0, 4), 0xa1b2c3d4);
  put(file, bytes_at(20, 4), 1);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    std::array<u8, 16> header{};
    put(header, bytes_at(4, 4), 1000 * i);
    put(header, bytes_at(8, 4), frames[i].size());
    put(header, bytes_at(12, 4), frames[i].size());
    file.insert(file.end(), header.begin(), header.end());
    file.insert(file.end(), frames[i].begin(), frames[i].end());
  }
  return file;
}

RawQueue::RawQueue(Driver& driver)
    : cq(driver.create_cq(6)),
      driver_(driver),
      counter_set_(driver.execute(COMMAND(ALLOC_Q_COUNTER, alloc_q_counter_in)).number()) {
  std::vector<u8> command = new_command(MLX5_CMD_OP_CREATE_RQ, IFC_BYTES(create_rq_in) + 8);
  put(command, IFC(create_rq_in, ctx.cqn), cq.number);
  put(command, IFC(create_rq_in, ctx.counter_set_id), counter_set_);
  receives = driver.describe_work_queue(tail(command, IFC(create_rq_in, ctx.wq)), false);
  receives.number = driver.execute(command).number();

  command = COMMAND(MODIFY_RQ, modify_rq_in);
  put(command, IFC(modify_rq_in, rqn), receives.number);
  put(command, IFC(modify_rq_in, ctx.state), MLX5_RQC_STATE_RDY);
  driver.execute(command);

  command = COMMAND(CREATE_TIR, create_tir_in);
  put(command, IFC(create_tir_in, ctx.inline_rqn), receives.number);
  tir_ = driver.execute(command).number();

  table_ = create_table(driver, 2, std::nullopt);
  command = COMMAND(SET_FLOW_TABLE_ROOT, set_flow_table_root_in);
  put(command, IFC(set_flow_table_root_in, table_id), create_table(driver, 1, table_));
  driver.execute(command);

  command = COMMAND(CREATE_FLOW_GROUP, create_flow_group_in);
  put(command, IFC(create_flow_group_in, table_id), table_);
  put(command, IFC(create_flow_group_in, match_criteria_enable), 1);
  put(command, IFC(create_flow_group_in, match_criteria.outer_headers.udp_dport), 0xffff);
  group_ = driver.execute(command).number();
}

Reply RawQueue::add_rule(u16 udp_port) {
  std::vector<u8> command =
      new_command(MLX5_CMD_OP_SET_FLOW_TABLE_ENTRY, IFC_BYTES(set_fte_in) + 8);
  put(command, IFC(set_fte_in, table_id), table_);
  const Bytes context = tail(command, IFC(set_fte_in, flow_context));
  put(context, IFC(flow_context, group_id), group_);
  put(context, IFC(flow_context, action), MLX5_FLOW_CONTEXT_ACTION_FWD_DEST);
  put(context, IFC(flow_context, destination_list_size), 1);
  put(context, IFC(flow_context, match_value.outer_headers.udp_dport), udp_port);
  const Bytes destination = tail(context, IFC(flow_context, destination));
  put(destination, IFC(dest_format_struct, destination_type), MLX5_IFC_FLOW_DESTINATION_TYPE_TIR);
  put(destination, IFC(dest_format_struct, destination_id), tir_);
  return driver_.execute(command);
}

Reply RawQueue::delete_rule() {
  std::vector<u8> command = COMMAND(DELETE_FLOW_TABLE_ENTRY, delete_fte_in);
  put(command, IFC(delete_fte_in, table_id), table_);
  return driver_.execute(command);
}

u32 RawQueue::out_of_buffer() {
  std::vector<u8> command = COMMAND(QUERY_Q_COUNTER, query_q_counter_in);
  put(command, IFC(query_q_counter_in, counter_set_id), counter_set_);
  return get(driver_.execute(command, IFC_BYTES(query_q_counter_out)).out,
             IFC(query_q_counter_out, out_of_buffer));
}

}  // namespace mlx5_model::test
