// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <array>

#include "device/clock.hpp"
#include "hca/memory_key.hpp"
#include "net/packet.hpp"

namespace mlx5_model {

enum class QpState : u8 {
  reset = 0,
  init = 1,
  ready_to_receive = 2,
  ready_to_send = 3,
  send_error = 4,
  error = 6,
};

// A queue pair's attributes, in the firmware's layout, and which transition sets which.
class QpContext {
 public:
  explicit QpContext(ConstBytes context);

  // For the transition from `from` to `to`. `optional` is the command's opt_param_mask.
  void modify(QpState from, QpState to, ConstBytes context, u32 optional);
  void query(Bytes context, QpState state) const;

  [[nodiscard]] Service service() const;
  [[nodiscard]] bool is_for_umr() const;
  [[nodiscard]] bool is_general_services() const;
  [[nodiscard]] bool blocks_own_multicast() const;
  [[nodiscard]] u32 pd() const;
  [[nodiscard]] u32 uar() const;
  [[nodiscard]] u32 user_index() const;
  [[nodiscard]] u32 qkey() const;
  [[nodiscard]] Endpoint remote() const;
  [[nodiscard]] u8 service_level() const;
  [[nodiscard]] bool allows(Operation operation) const;

  // Payload up to this size goes into the completion, if the CQ's entries have room.
  [[nodiscard]] u32 requester_scatter_size() const;
  [[nodiscard]] u32 responder_scatter_size() const;

  [[nodiscard]] u32 rnr_timer() const;
  [[nodiscard]] bool allows_rnr_retries(u32 count) const;

  // How long a requester keeps trying. Duration::max() is for ever.
  [[nodiscard]] Duration patience_without_receive() const;
  [[nodiscard]] Duration patience_without_answer() const;

 private:
  static constexpr std::size_t kSize = 232;

  std::array<u8, kSize> bytes_{};
};

// How long a requester waits after an RNR NAK with this timer.
[[nodiscard]] Duration rnr_delay(u32 timer);

}  // namespace mlx5_model
