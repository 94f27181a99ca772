// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

#include "hca/completion.hpp"
#include "hca/event_queue.hpp"
#include "hca/page_fault.hpp"
#include "hca/receive_queue.hpp"
#include "net/packet.hpp"

namespace mlx5_model {

class QueuePair;

// Serves the requests that arrive at a QP. It takes what it can of a connected service's piece, and
// a datagram whole or not at all.
class Responder {
 public:
  Responder(Hca& hca, QueuePair& qp);

  // `returned` gets what a read or an atomic returns.
  [[nodiscard]] Response handle(const Request& request, const Extents& payload, Extents& returned);
  // Releases a requester after a page fault, and flushes a failed QP.
  void run();

 private:
  [[nodiscard]] bool is_meant_for_us(const Request& request) const;
  [[nodiscard]] Response receive(const Request& request, const Extents& payload);
  [[nodiscard]] Response receive_datagram(const Request& request, const Extents& payload);
  [[nodiscard]] Response write(const Request& request, const Extents& payload);
  [[nodiscard]] Response read(const Request& request, Extents& returned);
  [[nodiscard]] Response atomic(const Request& request, Extents& returned);

  [[nodiscard]] bool peek_receive();
  void take_receive();
  [[nodiscard]] Translation translate_receive(u32 offset, u32 size);
  [[nodiscard]] Translation translate_remote(const Request& request, Access access,
                                             Extents& extents) const;
  void drop_partial_packet(const Request& request, const Translation& translation,
                           Extents& extents) const;
  [[nodiscard]] Response stop_receive(const Request& request, const Translation& translation,
                                      u32 taken);
  [[nodiscard]] Response stop_remote(const Request& request, const Translation& translation,
                                     u32 taken);
  [[nodiscard]] Response finish_receive(const Request& request, ConstBytes payload_for_cqe = {});
  [[nodiscard]] Response fail_receive(Syndrome syndrome, Verdict verdict);
  [[nodiscard]] Response refuse(const Request& request, Verdict verdict);
  void complete_in_error(Syndrome syndrome);
  void flush();

  Hca& hca_;
  QueuePair& qp_;
  FaultSlot fault_;
  std::optional<Endpoint> waiting_requester_;
  ReceiveWqe wqe_;
  bool holds_wqe_ = false;  // taken from its queue, and not yet completed
  u32 next_offset_ = 0;
  u64 atomic_result_ = 0;
  Extents local_;
  bool announced_first_request_ = false;
  bool announced_last_wqe_ = false;
};

}  // namespace mlx5_model
