// SPDX-License-Identifier: GPL-2.0
// DEVX: a process makes its queues by firmware commands of its own. It may not name bus addresses,
// so the kernel pins its memory and registers that as a umem, in which the queues then lie.
#pragma once

#include <vector>

#include "hca/queue_buffer.hpp"

namespace mlx5_model {

class Hca;

class UserMemory {
 public:
  UserMemory(u32 number, ConstBytes create_command);

  [[nodiscard]] u32 owner() const { return owner_; }
  // Each throws unless the bytes lie inside.
  [[nodiscard]] QueueBuffer buffer_at(Fabric& fabric, u64 offset, u64 size) const;
  [[nodiscard]] u64 address_of(u64 offset, u64 size) const;

 private:
  void require_inside(u64 offset, u64 size) const;

  u32 owner_;
  unsigned page_shift_;
  u64 start_;
  std::vector<u64> pages_;
};

// Where a command says that a queue is: by bus addresses, or by offsets in umems.
struct QueuePlace {
  u32 owner;  // the command's user context
  QueueBuffer::Layout layout;
  ConstBytes page_list;
  u64 record;
  bool buffer_in_umem;
  u32 buffer_umem;
  u64 buffer_offset;
  bool record_in_umem;
  u32 record_umem;
};

struct QueueMemory {
  QueueBuffer buffer;  // keeps both umems from being destroyed
  u64 record;
};

[[nodiscard]] QueueMemory locate_queue(Hca& hca, const QueuePlace& place);

// The user context in whose name a command runs. The kernel's is 0.
[[nodiscard]] u32 owner_of(ConstBytes command);

}  // namespace mlx5_model
