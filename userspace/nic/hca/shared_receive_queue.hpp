// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "hca/receive_queue.hpp"

namespace mlx5_model {

class Hca;

// What the firmware calls an RMP.
class SharedReceiveQueue {
 public:
  SharedReceiveQueue(u32 number, Hca& hca, ConstBytes create_command);

  [[nodiscard]] u32 number() const { return number_; }
  [[nodiscard]] u32 pd() const { return pd_; }
  [[nodiscard]] const ReceiveQueue& queue() const { return queue_; }
  void pop(const ReceiveWqe& wqe);

  // Asks for one event, when fewer than `limit` receives are left.
  void arm(u16 limit) { limit_ = limit; }
  void query(Bytes context) const;

 private:
  u32 number_;
  Hca& hca_;
  std::vector<u8> context_;
  ReceiveQueue queue_;
  u32 pd_;
  u16 limit_;
};

// From the `wq` structure that shared and Ethernet receive queues have, with its page list. A
// cyclic one is `headed` if its entries have a linked one's header all the same.
[[nodiscard]] ReceiveQueue make_receive_queue(Hca& hca, u32 owner, ConstBytes work_queue,
                                              bool headed);

}  // namespace mlx5_model
