# SPDX-License-Identifier: GPL-2.0
"""rping, ib_write_bw -R and libfabric, which connect through rdma_cm, in one guest and in two."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..testing import mpi
from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.streams import PARTS
from ..testing.suite import Check, Context, bash
from ..vm.machine import CONNECTX_7, NICS, Machine

DEFAULT = False
ORDER = 117
INPUTS = (*TOOLS_GUEST, mpi.PAGE)
# What checked-write sends.
PAYLOAD = 100 * 65536

_RPING_AND_WRITE = """
far=(bash -c) address=10.1.0.1
if [[ $HOSTNAME == lab1 ]]; then far=(on lab2) address=10.1.0.2; fi
"${far[@]}" 'rping -s -V -C 10' &
until "${far[@]}" 'rdma resource show cm_id | grep -q LISTEN'; do kill -0 $!; sleep 0.1; done
rping -c -V -v -C 10 -a $address
wait $!
echo rping passed
checked-write -R
"""


def _rping_and_write(context: Context, machine: Machine) -> list[Result]:
    done = context.guest(bash(_RPING_AND_WRITE), machine, parts=PARTS)
    nic = done.nic_counters
    log = f"{last_lines(done.output)}\n{nic}"
    return [verdict("rping", "rping passed" in done.output and "rdma-ping-9:" in done.output, log),
            verdict("ib_write_bw -R: the GPU reads the right bytes", done.status == 0, log),
            verdict("no page migrates", done.output.count(": 0 pages migrated") == 2, log),
            # The datagrams that make the connections come from RAM.
            verdict("the payload goes from GPU to GPU", nic["payload_to_peer"] == PAYLOAD
                    and nic["payload_to_ram"] < 65536, log)]


def checks(context: Context) -> Iterator[Check]:
    one = Machine(rdma_cm=True)
    two = replace(one, pair=True)
    yield Check("one-guest", partial(_rping_and_write, context, one))
    yield Check("two-guests", partial(_rping_and_write, context, replace(two, nic=CONNECTX_7)))
    for nic in NICS:
        yield Check(f"libfabric+{nic}", partial(mpi.run, context, replace(two, nic=nic),
                                                [mpi.Case("verbs", "libfabric")]))
    yield Check("libfabric+pinning", partial(mpi.run, context, two, [
        mpi.Case("no ODP", "libfabric", without="-x FI_VERBS_USE_ODP=1", migrates=(0.01, 1))]))
