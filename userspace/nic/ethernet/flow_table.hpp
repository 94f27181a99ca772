// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ethernet/packet_headers.hpp"
#include "hca/object_table.hpp"

namespace mlx5_model {

// Receive steering. A group has a mask; each of its rules has values, and says where a match goes.
class FlowTable {
 public:
  struct Rule {
    PacketHeaders mask;
    PacketHeaders values;
    u32 tag;
    std::vector<u32> receivers;  // TIRs; with no next table either, the packet is dropped
    std::optional<u32> next_table;
  };

  FlowTable(u32 number, ConstBytes context);

  [[nodiscard]] u32 level() const { return level_; }
  [[nodiscard]] std::optional<u32> table_on_miss() const { return table_on_miss_; }
  void set_miss_action(ConstBytes context);

  [[nodiscard]] u32 create_group(ConstBytes create_command);
  void destroy_group(u32 number) { groups_.destroy(number); }
  void set_rule(u32 index, ConstBytes flow_context);
  void delete_rule(u32 index);

  [[nodiscard]] const Rule* match(const PacketHeaders& headers) const;
  [[nodiscard]] bool has_receiver() const;

 private:
  struct Group {
    Group(u32 number, ConstBytes create_command);

    u32 first_index;
    u32 last_index;
    PacketHeaders mask{};
  };

  u32 level_;
  u32 size_;
  std::optional<u32> table_on_miss_;
  ObjectTable<Group> groups_;
  std::map<u32, Rule> rules_;
};

}  // namespace mlx5_model
