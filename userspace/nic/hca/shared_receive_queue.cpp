// SPDX-License-Identifier: GPL-2.0
#include "hca/shared_receive_queue.hpp"

#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kLinkedList = 0;
constexpr u32 kCyclic = 1;

}  // namespace

ReceiveQueue make_receive_queue(Hca& hca, u32 owner, ConstBytes work_queue, bool headed) {
  const u32 type = get(work_queue, IFC(wq, wq_type));
  require(type == kLinkedList || type == kCyclic, "no striding receive queues");
  require(!get<bool>(work_queue, IFC(wq, wq_signature)), "no WQE signatures");
  const bool linked = type == kLinkedList;
  const ReceiveQueue::Shape shape{get(work_queue, IFC(wq, log_wq_sz)),
                                  get(work_queue, IFC(wq, log_wq_stride)), headed || linked,
                                  linked};
  auto [buffer, record] =
      locate_queue(hca, {.owner = owner,
                         .layout = {shape.bytes(), get(work_queue, IFC(wq, log_wq_pg_sz)),
                                    get(work_queue, IFC(wq, page_offset))},
                         .page_list = tail(work_queue, IFC(wq, pas)),
                         .record = get<u64>(work_queue, IFC(wq, dbr_addr)),
                         .buffer_in_umem = get<bool>(work_queue, IFC(wq, wq_umem_valid)),
                         .buffer_umem = get(work_queue, IFC(wq, wq_umem_id)),
                         .buffer_offset = get<u64>(work_queue, IFC(wq, wq_umem_offset)),
                         .record_in_umem = get<bool>(work_queue, IFC(wq, dbr_umem_valid)),
                         .record_umem = get(work_queue, IFC(wq, dbr_umem_id))});
  return {hca.fabric, shape, std::move(buffer), record};
}

SharedReceiveQueue::SharedReceiveQueue(u32 number, Hca& hca, ConstBytes command)
    : number_(number),
      hca_(hca),
      context_(IFC_BYTES(rmpc)),
      queue_(make_receive_queue(hca, owner_of(command), tail(command, IFC(create_rmp_in, ctx.wq)),
                                !get<bool>(command, IFC(create_rmp_in, ctx.basic_cyclic_rcv_wqe)))),
      pd_(get(command, IFC(create_rmp_in, ctx.wq.pd))),
      limit_(get<u16>(command, IFC(create_rmp_in, ctx.wq.lwm))) {
  copy_bytes(context_, tail(command, IFC(create_rmp_in, ctx)));
}

void SharedReceiveQueue::pop(const ReceiveWqe& wqe) {
  queue_.pop(wqe);
  if (limit_ != 0 && queue_.posted() < limit_) {
    limit_ = 0;
    hca_.post_event(Event(EventType::srq_limit, number_));
  }
}

void SharedReceiveQueue::query(Bytes context) const {
  copy_bytes(context, context_);
  put(context, IFC(rmpc, wq.lwm), limit_);
}

}  // namespace mlx5_model
