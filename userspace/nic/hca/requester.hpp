// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

#include "device/clock.hpp"
#include "hca/page_fault.hpp"
#include "hca/send_wqe.hpp"

namespace mlx5_model {

class QueuePair;

// Executes a send queue, one entry and one piece of it at a time. Bytes that the other end has
// taken stay committed across a page fault on either side.
class Requester {
 public:
  Requester(Hca& hca, QueuePair& qp);

  // Works for one turn, and asks for another if there is more.
  void run();

  void take_response(u64 serial, const Response& response, const Extents& payload);
  void retry_now();
  void give_up_on_response();

 private:
  static constexpr std::size_t kMaxHeldResult = 64;

  // A run of refusals for one reason.
  struct Stall {
    Verdict verdict;
    Time since;
    Duration delay;
  };

  [[nodiscard]] bool step();
  [[nodiscard]] bool is_blocked() const;
  [[nodiscard]] bool start_next();
  [[nodiscard]] bool flush_next();
  void apply_umr();
  void address_request();
  void send_piece();
  void count_resent(u64 size);
  void commit(u32 size, const Extents& payload);
  [[nodiscard]] u32 store_result(const Extents& result);
  void store_held_result();
  [[nodiscard]] Translation translate(u32 size);
  void stop_at(const Translation& translation);
  void stall(Verdict verdict, Duration patience, Syndrome syndrome);
  void take_rnr_nak(u32 timer);
  void complete(Syndrome syndrome);

  Hca& hca_;
  QueuePair& qp_;
  FaultSlot fault_;
  SendWqe wqe_;
  bool active_ = false;
  u32 committed_ = 0;
  u64 moved_this_turn_ = 0;
  std::optional<u64> awaited_serial_;
  std::optional<Stall> stall_;
  u32 rnr_naks_ = 0;  // since the last progress
  Time retry_at_;
  Extents local_;

  // An atomic must not run twice, so its result waits here while the local page is absent. So does
  // a result that goes into the completion.
  bool scatters_to_cqe_ = false;
  bool holds_result_ = false;
  std::array<u8, kMaxHeldResult> held_result_{};
};

}  // namespace mlx5_model
