# SPDX-License-Identifier: GPL-2.0
"""Registers four pages with ibv_reg_mr_ex(), and has the NIC write a message to them. Then it
prints which pages are device-private, and whether the CPU sees the message."""

import ctypes
import mmap
import sys

from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MREx
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

from support import places_of, wait_until

PAGES = 4
LOCAL_WRITE, REMOTE_WRITE, ON_DEMAND = 1, 2, 64
RC, RDMA_WRITE, SIGNALED, INLINE = 2, 0, 2, 8
MESSAGE = b"a short message"

memory = mmap.mmap(-1, PAGES * mmap.PAGESIZE, mmap.MAP_PRIVATE)
memory[:] = bytes(len(memory))
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
iova = 1 << 30 if "iova" in sys.argv else None

device = Context(name="mlx5_0")
domain = PD(device)
access = LOCAL_WRITE | REMOTE_WRITE | (ON_DEMAND if "odp" in sys.argv else 0)
region = MREx(domain, len(memory), access, address, iova)

completions = CQ(device, 1)
queue = QP(domain, QPInitAttr(RC, scq=completions, rcq=completions, cap=QPCap(max_inline_data=64)))
attributes = QPAttr()
attributes.qp_access_flags = REMOTE_WRITE
attributes.dest_qp_num = queue.qp_num
attributes.rnr_retry = 7
attributes.ah_attr = AHAttr(dlid=device.query_port(1).lid)
queue.to_rts(attributes)

source = ctypes.create_string_buffer(MESSAGE)
request = SendWR(opcode=RDMA_WRITE, num_sge=1, send_flags=SIGNALED | INLINE,
                 sg=[SGE(ctypes.addressof(source), len(MESSAGE), 0)])
request.set_wr_rdma(region.rkey, iova or address)
queue.post_send(request)
done = []
wait_until(lambda: done.extend(completions.poll()[1]) or done)
assert done[0].status == 0

places = places_of(address, PAGES)
region.close()
print(places, memory[:len(MESSAGE)] == MESSAGE)
