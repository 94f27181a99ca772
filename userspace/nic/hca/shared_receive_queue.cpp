// SPDX-License-Identifier: GPL-2.0
#include "hca/shared_receive_queue.hpp"

#include "hca/hca.hpp"
#include "hca/ifc.hpp"

namespace mlx5_model {
namespace {

constexpr u32 kLinkedList = 0;
constexpr u32 kCyclic = 1;

}  // namespace

ReceiveQueue make_receive_queue(Fabric& fabric, ConstBytes work_queue) {
  const u32 type = get(work_queue, IFC(wq, wq_type));
  require(type == kLinkedList || type == kCyclic, "no striding receive queues");
  require(!get<bool>(work_queue, IFC(wq, wq_signature)), "no WQE signatures");
  const ReceiveQueue::Shape shape{get(work_queue, IFC(wq, log_wq_sz)),
                                  get(work_queue, IFC(wq, log_wq_stride)), type == kLinkedList};
  const QueueBuffer::Layout layout{shape.bytes(), get(work_queue, IFC(wq, log_wq_pg_sz)),
                                   get(work_queue, IFC(wq, page_offset))};
  return {fabric, shape, QueueBuffer(fabric, layout, tail(work_queue, IFC(wq, pas))),
          get<u64>(work_queue, IFC(wq, dbr_addr))};
}

SharedReceiveQueue::SharedReceiveQueue(u32 number, Hca& hca, ConstBytes context)
    : number_(number),
      hca_(hca),
      context_(IFC_BYTES(rmpc)),
      queue_(make_receive_queue(hca.fabric, tail(context, IFC(rmpc, wq)))),
      pd_(get(context, IFC(rmpc, wq.pd))),
      limit_(get<u16>(context, IFC(rmpc, wq.lwm))) {
  copy_bytes(context_, context);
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
