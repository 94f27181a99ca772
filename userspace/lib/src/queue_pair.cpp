// SPDX-License-Identifier: GPL-2.0
#include <hmm_p2p/queue_pair.hpp>

#include "checked.hpp"
#include "receive_request.hpp"
#include "route.hpp"

#include <arpa/inet.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <bit>

namespace hmm_p2p {
namespace {

constexpr std::uint32_t datagram_qkey = 0x484d4d50;
constexpr std::uint32_t psn_mask = 0xffffff;
constexpr std::uint8_t rnr_delay_640_us = 12;
constexpr std::uint8_t ack_timeout_1_s = 18;  // outlasts a page fault on the other side
constexpr std::uint8_t most_retries = 7;
constexpr std::uint8_t retry_rnr_forever = 7;

constexpr std::uint32_t mtu_unit = 128;  // IBV_MTU_256 is 1

std::uint32_t mtu_bytes(ibv_mtu mtu) { return mtu_unit << mtu; }
ibv_mtu mtu_code(std::uint32_t bytes) {
  return static_cast<ibv_mtu>(std::countr_zero(bytes / mtu_unit));
}

ibv_qp* create(ibv_context* context, ibv_qp_init_attr_ex& attributes) {
  if (!mlx5dv_is_supported(context->device)) return ibv_create_qp_ex(context, &attributes);
  mlx5dv_qp_init_attr mlx5_attributes{};
  mlx5_attributes.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
  mlx5_attributes.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
  return mlx5dv_create_qp(context, &attributes, &mlx5_attributes);
}

endpoint describe(const ibv_qp& qp, const protection_domain& pd) {
  ibv_port_attr link{};
  check_status(ibv_query_port(qp.context, pd.port(), &link), "query the port");
  if (link.state != IBV_PORT_ACTIVE) {
    throw error(ENETDOWN, "port " + std::to_string(pd.port()) + " of " + qp.context->device->name +
                              " is not active: " + ibv_port_state_str(link.state));
  }
  ibv_device_attr limits{};
  check_status(ibv_query_device(qp.context, &limits), "query the RDMA device");
  ibv_gid gid{};
  check_status(ibv_query_gid(qp.context, pd.port(), pd.gid_index().value_or(0), &gid),
               "query the port's GID");

  // A reused queue pair number must not accept its predecessor's late packets.
  const auto clock = std::chrono::steady_clock::now().time_since_epoch().count();
  return {.qp_number = qp.qp_num,
          .first_psn = static_cast<std::uint32_t>(clock) & psn_mask,
          .mtu = mtu_bytes(link.active_mtu),
          .max_reads = static_cast<std::uint32_t>(
              std::min({limits.max_qp_rd_atom, limits.max_qp_init_rd_atom, UINT8_MAX})),
          .lid = link.lid,
          .gid = std::bit_cast<decltype(endpoint::gid)>(gid)};
}

ibv_qp_attr in_state(ibv_qp_state state) {
  ibv_qp_attr attributes{};
  attributes.qp_state = state;
  return attributes;
}

ibv_send_wr send_request(const send_options& options) {
  ibv_send_wr request{};
  request.opcode = options.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
  return request;
}

ibv_send_wr rdma_request(ibv_wr_opcode opcode, remote_address remote) {
  ibv_send_wr request{};
  request.opcode = opcode;
  request.wr.rdma = {remote.address, remote.rkey};
  return request;
}

ibv_send_wr atomic_request(ibv_wr_opcode opcode, remote_address target, std::uint64_t compare_add,
                           std::uint64_t swap) {
  ibv_send_wr request{};
  request.opcode = opcode;
  request.wr.atomic = {target.address, compare_add, swap, target.rkey};
  return request;
}

}  // namespace

queue_pair::queue_pair(ibv_qp_type type, const protection_domain& pd, const completion_queue& sends,
                       const completion_queue& receives, const queue_pair_options& options) {
  ibv_qp_init_attr_ex attributes{};
  attributes.qp_type = type;
  attributes.comp_mask = IBV_QP_INIT_ATTR_PD;
  attributes.pd = pd.get();
  attributes.send_cq = sends.get();
  attributes.recv_cq = receives.get();
  attributes.cap.max_send_wr = options.send_depth;
  attributes.cap.max_send_sge = options.max_send_segments;
  if (options.srq != nullptr) {
    attributes.srq = options.srq->get();
  } else {
    attributes.cap.max_recv_wr = options.receive_depth;
    attributes.cap.max_recv_sge = options.max_receive_segments;
  }
  qp_.reset(checked(create(pd.get()->context, attributes), "create a queue pair"));
  local_ = describe(*qp_, pd);
}

void queue_pair::modify(ibv_qp_attr attributes, int mask) {
  check_status(ibv_modify_qp(get(), &attributes, mask | IBV_QP_STATE),
               attributes.qp_state == IBV_QPS_RTR ? "connect a queue pair to its peer"
                                                  : "change a queue pair's state");
}

void queue_pair::post_receive(std::span<const ibv_sge> segments, std::uint64_t id) {
  ibv_recv_wr request = receive_request(segments, id);
  ibv_recv_wr* refused = nullptr;
  check_status(ibv_post_recv(get(), &request, &refused), "post a receive");
}

void queue_pair::post(ibv_send_wr request, std::span<const ibv_sge> local,
                      const send_options& options) {
  request.wr_id = options.id;
  request.sg_list = const_cast<ibv_sge*>(local.data());
  request.num_sge = static_cast<int>(local.size());
  request.send_flags = options.signaled ? IBV_SEND_SIGNALED : 0;
  request.imm_data = htonl(options.immediate.value_or(0));
  ibv_send_wr* refused = nullptr;
  check_status(ibv_post_send(get(), &request, &refused), "post a work request");
}

rc_queue_pair::rc_queue_pair(const protection_domain& pd, const completion_queue& sends,
                             const completion_queue& receives, const queue_pair_options& options)
    : queue_pair(IBV_QPT_RC, pd, sends, receives, options),
      port_(pd.port()),
      gid_index_(pd.gid_index()) {
  ibv_qp_attr init = in_state(IBV_QPS_INIT);
  init.port_num = port_;
  init.qp_access_flags =
      IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
  modify(init, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

void rc_queue_pair::connect(const endpoint& peer) {
  const endpoint& local = local_endpoint();
  const auto max_reads = static_cast<std::uint8_t>(std::min(local.max_reads, peer.max_reads));

  ibv_qp_attr receiving = in_state(IBV_QPS_RTR);
  receiving.ah_attr = route_to(peer, port_, gid_index_);
  receiving.path_mtu = mtu_code(std::min(local.mtu, peer.mtu));
  receiving.dest_qp_num = peer.qp_number;
  receiving.rq_psn = peer.first_psn;
  receiving.max_dest_rd_atomic = max_reads;
  receiving.min_rnr_timer = rnr_delay_640_us;
  modify(receiving, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

  ibv_qp_attr sending = in_state(IBV_QPS_RTS);
  sending.sq_psn = local.first_psn;
  sending.timeout = ack_timeout_1_s;
  sending.retry_cnt = most_retries;
  sending.rnr_retry = retry_rnr_forever;
  sending.max_rd_atomic = max_reads;
  modify(sending, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                      IBV_QP_MAX_QP_RD_ATOMIC);
}

void rc_queue_pair::post_send(const ibv_sge& from, const send_options& options) {
  post(send_request(options), from, options);
}

void rc_queue_pair::post_send(std::span<const ibv_sge> from, const send_options& options) {
  post(send_request(options), from, options);
}

void rc_queue_pair::post_write(const ibv_sge& from, remote_address to,
                               const send_options& options) {
  post(rdma_request(options.immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE, to), from,
       options);
}

void rc_queue_pair::post_read(const ibv_sge& into, remote_address from,
                              const send_options& options) {
  post(rdma_request(IBV_WR_RDMA_READ, from), into, options);
}

void rc_queue_pair::post_fetch_add(const ibv_sge& old_value, remote_address target,
                                   std::uint64_t addend, const send_options& options) {
  post(atomic_request(IBV_WR_ATOMIC_FETCH_AND_ADD, target, addend, 0), old_value, options);
}

void rc_queue_pair::post_compare_swap(const ibv_sge& old_value, remote_address target,
                                      std::uint64_t expected, std::uint64_t desired,
                                      const send_options& options) {
  post(atomic_request(IBV_WR_ATOMIC_CMP_AND_SWP, target, expected, desired), old_value, options);
}

ud_queue_pair::ud_queue_pair(const protection_domain& pd, const completion_queue& sends,
                             const completion_queue& receives, const queue_pair_options& options)
    : queue_pair(IBV_QPT_UD, pd, sends, receives, options) {
  ibv_qp_attr init = in_state(IBV_QPS_INIT);
  init.port_num = pd.port();
  init.qkey = datagram_qkey;
  modify(init, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
  modify(in_state(IBV_QPS_RTR), 0);

  ibv_qp_attr sending = in_state(IBV_QPS_RTS);
  sending.sq_psn = local_endpoint().first_psn;
  modify(sending, IBV_QP_SQ_PSN);
}

void ud_queue_pair::post_send(std::span<const ibv_sge> from, const address_handle& to,
                              const send_options& options) {
  std::uint64_t length = 0;
  for (const ibv_sge& segment : from) length += segment.length;
  if (length > local_endpoint().mtu) {
    throw error(EMSGSIZE, "a datagram of " + std::to_string(length) + " bytes exceeds the MTU of " +
                              std::to_string(local_endpoint().mtu));
  }
  ibv_send_wr request = send_request(options);
  request.wr.ud = {to.get(), to.qp_number(), datagram_qkey};
  post(request, from, options);
}

void connect(rc_queue_pair& one, rc_queue_pair& other) {
  one.connect(other.local_endpoint());
  other.connect(one.local_endpoint());
}

}  // namespace hmm_p2p
