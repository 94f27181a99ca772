// SPDX-License-Identifier: GPL-2.0
#include "ethernet/flow_table.hpp"

#include "hca/ifc.hpp"
#include "hca/limits.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kMaxGroups = 256;
constexpr u32 kMatchOnOuterHeaders = 1 << 0;
constexpr u32 kForwardOnMiss = 1;

}  // namespace

FlowTable::Group::Group(u32 /*number*/, ConstBytes command)
    : first_index(get(command, IFC(create_flow_group_in, start_flow_index))),
      last_index(get(command, IFC(create_flow_group_in, end_flow_index))) {
  const u32 criteria = get(command, IFC(create_flow_group_in, match_criteria_enable));
  if (criteria == kMatchOnOuterHeaders) {
    copy_bytes(mask, part(command, IFC(create_flow_group_in, match_criteria.outer_headers)));
  }
  require(criteria <= kMatchOnOuterHeaders && can_match_on(mask), "cannot match on those fields");
}

FlowTable::FlowTable(u32 /*number*/, ConstBytes context)
    : level_(get(context, IFC(flow_table_context, level))), groups_(0, kMaxGroups) {
  const u32 log_size = get(context, IFC(flow_table_context, log_size));
  require(log_size <= kLogMaxFlowRules, "flow table too large", CommandStatus::limit_exceeded);
  size_ = 1U << log_size;
  set_miss_action(context);
}

void FlowTable::set_miss_action(ConstBytes context) {
  table_on_miss_.reset();
  if (get(context, IFC(flow_table_context, table_miss_action)) == kForwardOnMiss) {
    table_on_miss_ = get(context, IFC(flow_table_context, table_miss_id));
  }
}

u32 FlowTable::create_group(ConstBytes command) {
  require(get(command, IFC(create_flow_group_in, end_flow_index)) < size_, "beyond the table");
  return groups_.create(command);
}

void FlowTable::set_rule(u32 index, ConstBytes context) {
  const Group& group = groups_.at(get(context, IFC(flow_context, group_id)));
  require(index >= group.first_index && index <= group.last_index, "outside its group");
  const u32 action = get(context, IFC(flow_context, action));
  require(action == MLX5_FLOW_CONTEXT_ACTION_FWD_DEST || action == MLX5_FLOW_CONTEXT_ACTION_DROP,
          "unsupported action");

  Rule rule{group.mask, {}, get(context, IFC(flow_context, flow_tag)), {}, {}};
  copy_bytes(rule.values, part(context, IFC(flow_context, match_value.outer_headers)));
  const ConstBytes list = tail(context, IFC(flow_context, destination));
  const u32 count = get(context, IFC(flow_context, destination_list_size));
  require(count <= list.size() / IFC_BYTES(dest_format_struct), "too few destinations",
          CommandStatus::bad_input_length);
  for (u32 i = 0; i < count && action == MLX5_FLOW_CONTEXT_ACTION_FWD_DEST; ++i) {
    const ConstBytes destination = tail(list, i * IFC_BYTES(dest_format_struct));
    const u32 type = get(destination, IFC(dest_format_struct, destination_type));
    const u32 number = get(destination, IFC(dest_format_struct, destination_id));
    if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR) {
      rule.receivers.push_back(number);
    } else {
      require(type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE && !rule.next_table,
              "unsupported destination");
      rule.next_table = number;
    }
  }
  rules_[index] = std::move(rule);
}

void FlowTable::delete_rule(u32 index) {
  require(rules_.erase(index) == 1, "no such rule", CommandStatus::bad_resource);
}

const FlowTable::Rule* FlowTable::match(const PacketHeaders& headers) const {
  for (const auto& [index, rule] : rules_) {
    u8 difference = 0;
    for (std::size_t i = 0; i < headers.size(); ++i) {
      difference |= (headers[i] ^ rule.values[i]) & rule.mask[i];
    }
    if (difference == 0) return &rule;
  }
  return nullptr;
}

bool FlowTable::has_receiver() const {
  return std::ranges::any_of(rules_,
                             [](const auto& entry) { return !entry.second.receivers.empty(); });
}

}  // namespace mlx5_model
