// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "tests/driver.hpp"

namespace mlx5_model::test {

// A page fault's event, in any of its three layouts.
struct FaultEvent {
  enum Subtype : u8 { wqe = 0, rdma = 1, memory = 2 };

  Entry bytes;

  [[nodiscard]] u64 field(std::size_t offset, std::size_t size) const {
    return get<u64>(bytes, bytes_at(offset, size));
  }
  [[nodiscard]] u8 subtype() const { return bytes[3]; }
  [[nodiscard]] u8 type() const { return bytes[56]; }
  [[nodiscard]] u64 committed() const { return field(32, 4); }
  [[nodiscard]] u64 token() const {
    return subtype() == wqe ? field(44, 4) : subtype() == rdma ? field(57, 3) : field(38, 6);
  }
};

// Throws if the next event is none.
inline FaultEvent next_fault(Driver& driver) {
  std::optional<Entry> event = driver.next_event();
  if (event && (*event)[1] != 0x0c) event.reset();
  return {event.value()};
}

}  // namespace mlx5_model::test
