// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <hmm_p2p/completion_queue.hpp>
#include <hmm_p2p/protection_domain.hpp>

#include <array>
#include <span>
#include <vector>

namespace hmm_p2p {

/// An empty field matches any packet.
struct packet_filter {
  std::optional<std::array<std::uint8_t, 6>> destination_mac{};
  std::optional<std::uint16_t> udp_port{};  ///< the destination's, over IPv4
};

/// Receives whole Ethernet packets, into pinned memory or a dma-buf. Needs CAP_NET_RAW.
class raw_packet_queue {
 public:
  raw_packet_queue(const protection_domain& pd, const completion_queue& receives,
                   std::uint32_t depth, std::uint32_t segments = 1);

  [[nodiscard]] ibv_qp* get() const noexcept { return qp_.get(); }

  void post_receive(const ibv_sge& into, std::uint64_t id = 0);
  void post_receive(std::span<const ibv_sge> into, std::uint64_t id = 0);
  /// From now on the packets that match come here, and no longer to the kernel's network stack.
  void steer(const packet_filter& filter);
  void stop_steering() noexcept { flows_.clear(); }

 private:
  // ibv_destroy_flow() has internal linkage, which a member's type must not have.
  static void destroy(ibv_flow* flow) noexcept;

  handle<ibv_qp, ibv_destroy_qp> qp_;
  std::vector<handle<ibv_flow, destroy>> flows_;
  std::uint8_t port_;
};

/// The packets that the port has dropped for lack of a receive, modulo 2^32 and over all its verbs
/// queues. Empty if the driver does not count them.
[[nodiscard]] std::optional<std::uint32_t> packets_out_of_buffer(const device& nic);

}  // namespace hmm_p2p
