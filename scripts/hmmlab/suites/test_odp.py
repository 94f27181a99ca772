# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own test_odp, on the NIC model."""

from collections.abc import Iterator
from functools import partial

from ..host.sysroot import RDMA_CORE_TESTS
from ..testing import parsers
from ..testing.inputs import NIC_GUEST
from ..testing.results import Result, at_least, expect_skips, with_status
from ..testing.suite import Check, Context, bash
from ..vm.machine import Machine

DEFAULT = True
ORDER = 60
INPUTS = NIC_GUEST
PASSES = 16

_RUN = """
echo 32 >/proc/sys/vm/nr_hugepages
exec python3 "$1/run_tests.py" --dev mlx5_0 --verbose test_odp
"""


def run(context: Context, machine: Machine) -> list[Result]:
    done = context.guest(bash(_RUN, RDMA_CORE_TESTS), machine)
    results = with_status(parsers.unittest(done.output), done.status, done.output)
    return at_least(expect_skips(results, "*_xrc_*"), PASSES)


def checks(context: Context) -> Iterator[Check]:
    for machine in (Machine(), Machine(fault_scheme="memory")):
        yield Check(machine.scheme, partial(run, context, machine),
                    default=machine.scheme == "transport")
