// SPDX-License-Identifier: GPL-2.0
// The InfiniBand port. Its own LID loops back within the call, with one copy from source to
// destination; the linked model's LID goes over the link; a multicast LID does both; any
// other gets no answer.
#pragma once

#include <optional>

#include "device/extents.hpp"
#include "hca/multicast_groups.hpp"
#include "net/link.hpp"

namespace mlx5_model {

class Hca;

class Port {
 public:
  Port(Hca& hca, u16 lid) : hca_(hca), lid_(lid) {}

  [[nodiscard]] u16 lid() const { return lid_; }
  [[nodiscard]] u64 guid() const;
  [[nodiscard]] Gid gid() const;
  void reset();

  // The requester gets a response, now or later. False if it gets none, as may be for an unreliable
  // request.
  bool transmit(const Request& request, const Extents& payload);
  // Tells a requester that the responder's page fault is over.
  void announce_ready(const Endpoint& requester);
  [[nodiscard]] bool is_congested(u32 lid) const;

  void plug(UniqueFd socket);
  [[nodiscard]] const Link* link() const { return link_ ? &*link_ : nullptr; }
  void receive_from_link();
  void flush_link();

  MulticastGroups groups;
  u32 capabilities = 0;  // the services that the driver says are behind the port

 private:
  [[nodiscard]] bool is_linked_to(u32 lid) const { return link_ && peer_lid_ == lid; }
  [[nodiscard]] Response deliver(const Request& request, const Extents& payload);
  void deliver_to_group(const Request& request, const Extents& payload);
  [[nodiscard]] bool ask_administrator(const Request& request, const Extents& payload);
  void answer(const Request& request, const Response& response, const Extents& payload);
  void send_frame(Frame::Kind kind, const Request& request, const Response& response = {},
                  const Extents& payload = {});
  void handle(const Link::Arrival& arrival);
  void unplug_if_down();

  Hca& hca_;
  u16 lid_;
  std::optional<Link> link_;
  std::optional<u32> peer_lid_;
  Extents returned_;
  Extents incoming_;
  Extents outgoing_;
};

}  // namespace mlx5_model
