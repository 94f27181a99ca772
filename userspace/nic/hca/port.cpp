// SPDX-License-Identifier: GPL-2.0
#include "hca/port.hpp"

#include <stdexcept>

#include "device/log.hpp"
#include "hca/hca.hpp"
#include "hca/queue_pair.hpp"
#include "net/subnet_administrator.hpp"

namespace mlx5_model {
namespace {

constexpr u64 kLocallyAdministeredGuid = 0x020000fffe000000;
constexpr u64 kLinkLocalPrefix = 0xfe80000000000000;
constexpr std::size_t kMaxLinkBacklog = 4 << 20;

bool is_well_formed(const Request& request, u64 payload_size) {
  return request.service <= Service::datagram && request.operation <= Operation::fetch_add &&
         request.extra <= Request::Extra::invalidate && request.size <= kMaxPieceSize &&
         request.message_size <= 1 << kLogMaxMessage &&
         u64{request.offset} + request.size <= request.message_size &&
         payload_size == (returns_data(request.operation) ? 0 : request.size);
}

Gid gid_of(u32 lid) {
  Gid gid{};
  put(gid, bytes_at(0, 8), kLinkLocalPrefix);
  put(gid, bytes_at(8, 8), kLocallyAdministeredGuid | lid);
  return gid;
}

bool is_for_group(const Request& request) {
  return request.service == Service::datagram && request.destination.lid >= kFirstMulticastLid;
}

}  // namespace

u64 Port::guid() const { return kLocallyAdministeredGuid | lid_; }

Gid Port::gid() const { return gid_of(lid_); }

void Port::reset() {
  groups.clear();
  capabilities = 0;
}

bool Port::transmit(const Request& request, const Extents& payload) {
  if (ask_administrator(request, payload)) return false;
  if (is_for_group(request)) {
    if (link_) send_frame(Frame::Kind::request, request, {}, payload);
    deliver_to_group(request, payload);
    return false;
  }
  if (is_linked_to(request.destination.lid)) {
    send_frame(Frame::Kind::request, request, {}, payload);
    return request.service == Service::reliable;
  }
  const Response response = deliver(request, payload);
  answer(request, response, returned_);
  return true;
}

Response Port::deliver(const Request& request, const Extents& payload) {
  returned_.clear();
  Response response{Verdict::unreachable};
  if (!is_well_formed(request, payload.size())) {
    response = {Verdict::invalid_request};
  } else if (QueuePair* qp = hca_.find_destination(request.destination)) {
    response = qp->responder().handle(request, payload, returned_);
    response.rnr_timer = qp->context().rnr_timer();
  }
  if (request.service == Service::datagram && response.verdict != Verdict::accepted) {
    ++hca_.counters[Counter::dropped_datagrams];
  }
  return response;
}

void Port::deliver_to_group(const Request& request, const Extents& payload) {
  Gid group{};
  copy_bytes(group, ConstBytes(request.grh).last(group.size()));
  Request copy = request;
  for (const u32 qpn : groups.members(group)) {
    copy.destination = {lid_, qpn};
    if (copy.destination == request.source && hca_.qps.at(qpn).context().blocks_own_multicast()) {
      continue;
    }
    static_cast<void>(deliver(copy, payload));
  }
}

// The administrator shares a port's LID, as a subnet manager on a host does.
bool Port::ask_administrator(const Request& request, const Extents& payload) {
  Mad mad{};
  if (request.service != Service::datagram || payload.size() != mad.size() ||
      request.destination != Endpoint{kSubnetManagerLid, kGeneralServicesQpn}) {
    return false;
  }
  Fabric::read(payload, mad);
  if (!is_administration_request(mad)) return false;

  mad = administer(mad, [this](const Gid& wanted) -> std::optional<u32> {
    if (wanted == gid()) return lid_;
    return peer_lid_ && wanted == gid_of(*peer_lid_) ? peer_lid_ : std::nullopt;
  });
  Request reply = request;
  std::swap(reply.source, reply.destination);
  reply.has_grh = 0;
  incoming_.assign(Target::device, mad);
  static_cast<void>(deliver(reply, incoming_));
  return true;
}

void Port::answer(const Request& request, const Response& response, const Extents& payload) {
  if (QueuePair* qp = hca_.find_destination({lid_, request.source.qpn})) {
    qp->requester().take_response(request.serial, response, payload);
  }
}

void Port::announce_ready(const Endpoint& requester) {
  if (is_linked_to(requester.lid)) {
    Request waiting;
    waiting.source = requester;
    send_frame(Frame::Kind::ready, waiting);
  } else if (QueuePair* qp = hca_.qps.find(requester.qpn)) {
    qp->requester().retry_now();
  }
}

bool Port::is_congested(u32 lid) const {
  return is_linked_to(lid) && link_->backlog() > kMaxLinkBacklog;
}

void Port::send_frame(Frame::Kind kind, const Request& request, const Response& response,
                      const Extents& payload) {
  const Frame frame{Frame::kVersion, kind, static_cast<u32>(payload.size()), response, request};
  outgoing_.assign(Target::device, link_->queue(frame));
  hca_.fabric.copy(outgoing_, payload);
}

void Port::plug(UniqueFd socket) {
  link_.emplace(std::move(socket));
  Request hello;
  hello.source.lid = lid_;
  send_frame(Frame::Kind::hello, hello);
}

void Port::receive_from_link() {
  link_->receive();
  while (const auto arrival = link_->next()) handle(*arrival);
  unplug_if_down();
}

void Port::flush_link() {
  if (!link_) return;
  link_->flush();
  unplug_if_down();
}

void Port::handle(const Link::Arrival& arrival) {
  const Request& request = arrival.frame.request;
  incoming_.assign(Target::device, arrival.payload);
  switch (arrival.frame.kind) {
    case Frame::Kind::hello:
      if (request.source.lid == lid_) {
        throw std::runtime_error("both ends of the link have LID " + std::to_string(lid_) +
                                 ": give one of them another with --lid");
      }
      peer_lid_ = request.source.lid;
      break;
    case Frame::Kind::request: {
      if (is_for_group(request)) return deliver_to_group(request, incoming_);
      const Response response = deliver(request, incoming_);
      if (request.service == Service::reliable) {
        send_frame(Frame::Kind::response, request, response, returned_);
      }
      break;
    }
    case Frame::Kind::response:
      answer(request, arrival.frame.response, incoming_);
      break;
    case Frame::Kind::ready:
      if (QueuePair* qp = hca_.qps.find(request.source.qpn)) qp->requester().retry_now();
      break;
  }
}

void Port::unplug_if_down() {
  if (link_->is_up()) return;
  trace("the link is down");
  link_.reset();
  peer_lid_.reset();
  for (const auto& [qpn, qp] : hca_.qps) qp->requester().give_up_on_response();
}

}  // namespace mlx5_model
