// SPDX-License-Identifier: GPL-2.0
// Event queues, completion queues, shared receive queues and queue pairs.
#include "commands/command.hpp"
#include "hca/hca.hpp"
#include "hca/ifc.hpp"
#include "hca/queue_pair.hpp"

namespace mlx5_model {
namespace {

void create_eq(const Command& command) {
  Hca& hca = command.hca;
  put(command.out, IFC(create_eq_out, eq_number),
      hca.eqs.create(hca.fabric, hca.interrupts, command.in));
}

void destroy_eq(const Command& command) {
  command.hca.eqs.destroy(get(command.in, IFC(destroy_eq_in, eq_number)));
}

void create_cq(const Command& command) {
  put(command.out, IFC(create_cq_out, cqn), command.hca.cqs.create(command.hca, command.in));
}

void destroy_cq(const Command& command) {
  command.hca.cqs.destroy(get(command.in, IFC(destroy_cq_in, cqn)));
}

void modify_cq(const Command& command) {
  require(get(command.in, IFC(modify_cq_in, op_mod)) == MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ,
          "no event moderation");
  require(!get<bool>(command.in, IFC(modify_cq_in, cq_umem_valid)), "no resizing into a umem");
  command.hca.cqs.at(get(command.in, IFC(modify_cq_in, cqn)))
      .resize(part(command.in, IFC(modify_cq_in, cq_context)),
              tail(command.in, IFC(modify_cq_in, pas)));
}

void create_rmp(const Command& command) {
  put(command.out, IFC(create_rmp_out, rmpn), command.hca.srqs.create(command.hca, command.in));
}

void destroy_rmp(const Command& command) {
  command.hca.srqs.destroy(get(command.in, IFC(destroy_rmp_in, rmpn)));
}

void modify_rmp(const Command& command) {
  SharedReceiveQueue& srq = command.hca.srqs.at(get(command.in, IFC(modify_rmp_in, rmpn)));
  if (get<bool>(command.in, IFC(modify_rmp_in, bitmask.lwm))) {
    srq.arm(get<u16>(command.in, IFC(modify_rmp_in, ctx.wq.lwm)));
  }
}

void query_rmp(const Command& command) {
  command.hca.srqs.at(get(command.in, IFC(query_rmp_in, rmpn)))
      .query(part(command.out, IFC(query_rmp_out, rmp_context)));
}

void create_qp(const Command& command) {
  Hca& hca = command.hca;
  const u32 qpn = hca.qps.create(hca, command.in);
  if (hca.qps.at(qpn).context().is_general_services()) hca.general_services_qpn = qpn;
  put(command.out, IFC(create_qp_out, qpn), qpn);
}

void destroy_qp(const Command& command) {
  Hca& hca = command.hca;
  const u32 qpn = get(command.in, IFC(destroy_qp_in, qpn));
  hca.qps.destroy(qpn);
  hca.port.groups.forget(qpn);
  if (hca.general_services_qpn == qpn) hca.general_services_qpn = 0;
}

void query_qp(const Command& command) {
  command.hca.qps.at(get(command.in, IFC(query_qp_in, qpn)))
      .query(part(command.out, IFC(query_qp_out, qpc)));
}

// Every transition's command has the layout of the first, or the start of it.
void modify_qp(const Command& command, std::optional<QpState> from, QpState to) {
  command.hca.qps.at(get(command.in, IFC(rst2init_qp_in, qpn)))
      .modify(from, to, part(command.in, IFC(rst2init_qp_in, qpc)),
              get(command.in, IFC(rst2init_qp_in, opt_param_mask)));
}

template <QpState From, QpState To>
void move_qp(const Command& command) {
  modify_qp(command, From, To);
}

template <QpState To>
void force_qp(const Command& command) {
  modify_qp(command, std::nullopt, To);
}

using enum QpState;

constexpr std::array kQueueHandlers = {
    HANDLER(CREATE_EQ, create_eq_in, create_eq),
    HANDLER(DESTROY_EQ, destroy_eq_in, destroy_eq),
    HANDLER(CREATE_CQ, create_cq_in, create_cq),
    HANDLER(DESTROY_CQ, destroy_cq_in, destroy_cq),
    HANDLER(MODIFY_CQ, modify_cq_in, modify_cq),
    HANDLER(CREATE_RMP, create_rmp_in, create_rmp),
    HANDLER(DESTROY_RMP, destroy_rmp_in, destroy_rmp),
    HANDLER(MODIFY_RMP, modify_rmp_in, modify_rmp),
    HANDLER(QUERY_RMP, query_rmp_in, query_rmp),
    HANDLER(CREATE_QP, create_qp_in, create_qp),
    HANDLER(DESTROY_QP, destroy_qp_in, destroy_qp),
    HANDLER(QUERY_QP, query_qp_in, query_qp),
    HANDLER(RST2INIT_QP, rst2init_qp_in, (move_qp<reset, init>)),
    HANDLER(INIT2INIT_QP, init2init_qp_in, (move_qp<init, init>)),
    HANDLER(INIT2RTR_QP, init2rtr_qp_in, (move_qp<init, ready_to_receive>)),
    HANDLER(RTR2RTS_QP, rtr2rts_qp_in, (move_qp<ready_to_receive, ready_to_send>)),
    HANDLER(RTS2RTS_QP, rts2rts_qp_in, (move_qp<ready_to_send, ready_to_send>)),
    HANDLER(SQERR2RTS_QP, sqerr2rts_qp_in, (move_qp<send_error, ready_to_send>)),
    HANDLER(2ERR_QP, qp_2err_in, force_qp<error>),
    HANDLER(2RST_QP, qp_2rst_in, force_qp<reset>),
};

}  // namespace

CommandHandlers queue_commands() { return kQueueHandlers; }

}  // namespace mlx5_model
