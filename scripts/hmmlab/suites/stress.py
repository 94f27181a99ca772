# SPDX-License-Identifier: GPL-2.0
"""A short run of verified RDMA traffic racing migrations, forks, unmaps and deregistrations."""

from collections.abc import Iterator
from functools import partial

from ..testing import hostility
from ..testing.inputs import VERBS_GUEST
from ..testing.results import Outcome, Result, last_lines
from ..testing.suite import Check, Context
from ..vm.machine import CONNECTX_7, Machine

DEFAULT = True
ORDER = 75
INPUTS = VERBS_GUEST
OPERATIONS_PER_MIGRATION = 10
OPERATIONS = 10_000
# Each migration of a rude GPU moves a whole buffer.
RUDE_OPERATIONS = 2_000
# Far below the rate of even the debug kernel.
SLOWEST_OPERATIONS_PER_S = 10


def run(context: Context, machine: Machine, operations: int, *options: str) -> list[Result]:
    done = context.guest(["hmm-p2p-stress", f"--operations={operations}",
                          f"--migrations={operations // OPERATIONS_PER_MIGRATION}", *options],
                         machine, timeout_s=300 + operations / SLOWEST_OPERATIONS_PER_S)
    return [Result(f"{operations} operations", Outcome.FAILED if done.status else Outcome.PASSED,
                   last_lines(done.output)), *hostility.shown(machine, done.nic_counters)]


def checks(context: Context) -> Iterator[Check]:
    for machine in (Machine("switch"), Machine("host-bridge", iommu=True)):
        yield Check(machine.label, partial(run, context, machine, OPERATIONS))
    yield Check("switch+rude", partial(run, context, Machine(), RUDE_OPERATIONS, "--rude"))
    for machine in (Machine(nic=CONNECTX_7), Machine("host-bridge", iommu=True, nic=CONNECTX_7),
                    Machine(fault_scheme="memory")):
        yield Check(machine.label, partial(run, context, machine, OPERATIONS), False)
