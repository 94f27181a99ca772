// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/raw_packet_queue.hpp>

#include "checked.hpp"
#include "receive_request.hpp"

#include <arpa/inet.h>
#include <net/ethernet.h>

#include <algorithm>
#include <fstream>
#include <thread>

namespace hmm_p2p {
namespace {

// Verbs takes a rule as its attributes with the specifications straight after them.
struct flow_rule {
  ibv_flow_attr attributes;
  ibv_flow_spec_eth ethernet;
  ibv_flow_spec_ipv4 ip;
  ibv_flow_spec_tcp_udp udp;
};
static_assert(sizeof(flow_rule) == sizeof(ibv_flow_attr) + sizeof(ibv_flow_spec_eth) +
                                       sizeof(ibv_flow_spec_ipv4) + sizeof(ibv_flow_spec_tcp_udp));

flow_rule rule_for(const packet_filter& filter, std::uint8_t port) {
  flow_rule rule{};
  rule.attributes.type = IBV_FLOW_ATTR_NORMAL;
  rule.attributes.port = port;
  rule.attributes.num_of_specs = filter.udp_port ? 3 : 1;
  rule.attributes.size = filter.udp_port ? sizeof(rule) : offsetof(flow_rule, ip);

  rule.ethernet.type = IBV_FLOW_SPEC_ETH;
  rule.ethernet.size = sizeof(rule.ethernet);
  if (filter.destination_mac) {
    std::ranges::copy(*filter.destination_mac, rule.ethernet.val.dst_mac);
    std::ranges::fill(rule.ethernet.mask.dst_mac, UINT8_MAX);
  }
  if (filter.udp_port) {
    rule.ethernet.val.ether_type = htons(ETHERTYPE_IP);
    rule.ethernet.mask.ether_type = UINT16_MAX;
    rule.ip.type = IBV_FLOW_SPEC_IPV4;
    rule.ip.size = sizeof(rule.ip);
    rule.udp.type = IBV_FLOW_SPEC_UDP;
    rule.udp.size = sizeof(rule.udp);
    rule.udp.val.dst_port = htons(*filter.udp_port);
    rule.udp.mask.dst_port = UINT16_MAX;
  }
  return rule;
}

void require_ethernet(const protection_domain& pd) {
  ibv_context* context = pd.get()->context;
  ibv_port_attr link{};
  check_status(ibv_query_port(context, pd.port(), &link), "query the port");
  if (link.link_layer != IBV_LINK_LAYER_ETHERNET) {
    throw error(ENOTSUP, "port " + std::to_string(pd.port()) + " of " + context->device->name +
                             " is not an Ethernet port");
  }
}

}  // namespace

raw_packet_queue::raw_packet_queue(const protection_domain& pd, const completion_queue& receives,
                                   std::uint32_t depth, std::uint32_t segments)
    : port_(pd.port()) {
  require_ethernet(pd);
  ibv_qp_init_attr shape{};
  shape.qp_type = IBV_QPT_RAW_PACKET;
  shape.send_cq = receives.get();
  shape.recv_cq = receives.get();
  shape.cap.max_recv_wr = depth;
  shape.cap.max_recv_sge = segments;
  ibv_qp* qp = ibv_create_qp(pd.get(), &shape);
  qp_.reset(checked(qp, errno == EPERM ? "create a raw packet queue without CAP_NET_RAW"
                                       : "create a raw packet queue"));

  ibv_qp_attr state{};
  state.port_num = port_;
  state.qp_state = IBV_QPS_INIT;
  check_status(ibv_modify_qp(qp, &state, IBV_QP_STATE | IBV_QP_PORT), "start a raw packet queue");
  state.qp_state = IBV_QPS_RTR;
  check_status(ibv_modify_qp(qp, &state, IBV_QP_STATE), "start a raw packet queue");
}

void raw_packet_queue::destroy(ibv_flow* flow) noexcept { ibv_destroy_flow(flow); }

void raw_packet_queue::post_receive(const ibv_sge& into, std::uint64_t id) {
  post_receive(std::span(&into, 1), id);
}

void raw_packet_queue::post_receive(std::span<const ibv_sge> into, std::uint64_t id) {
  ibv_recv_wr request = receive_request(into, id);
  ibv_recv_wr* refused = nullptr;
  check_status(ibv_post_recv(get(), &request, &refused), "post a receive");
}

void raw_packet_queue::steer(const packet_filter& filter) {
  flow_rule rule = rule_for(filter, port_);
  flows_.emplace_back(checked(ibv_create_flow(get(), &rule.attributes), "add a steering rule"));
}

std::optional<std::uint32_t> packets_out_of_buffer(const device& nic) {
  const std::string counters = std::string(nic.get()->device->ibdev_path) + "/ports/" +
                               std::to_string(nic.port()) + "/hw_counters/";
  // The kernel answers from a cache for this many milliseconds, and up to a tick more.
  unsigned lifespan = 0;
  std::ifstream(counters + "lifespan") >> lifespan;
  std::this_thread::sleep_for(std::chrono::milliseconds(lifespan + 10));

  std::uint64_t count = 0;
  if (!(std::ifstream(counters + "out_of_buffer") >> count)) return std::nullopt;
  return static_cast<std::uint32_t>(count);
}

}  // namespace hmm_p2p
