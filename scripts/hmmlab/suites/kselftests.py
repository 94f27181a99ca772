# SPDX-License-Identifier: GPL-2.0
"""The programs in selftests/, which need no NIC."""

from collections.abc import Iterator
from functools import partial

from ..testing import parsers
from ..testing.inputs import KSELFTESTS
from ..testing.results import Result, expect_skips, with_status
from ..testing.suite import Check, Context, bash
from ..vm.machine import Machine

DEFAULT = True
ORDER = 40
INPUTS = KSELFTESTS
_NEED_FAULT_INJECTION = "p2p.*.failing_*"

_RUN_ALL = """
cd /opt/selftests
(($# == 0)) || exec "./$@"
status=0
for program in $(<programs); do "./$program" || status=$?; done
exit $status
"""


def run(context: Context, machine: Machine, *command: str) -> list[Result]:
    """Runs one program with its arguments, or else all of them."""
    done = context.guest(bash(_RUN_ALL, *command), machine,
                         parts=frozenset({"testgpu", "selftests"}))
    results = with_status(parsers.ktap(done.output), done.status, done.output)
    return results if context.variant == "debug" else expect_skips(results, _NEED_FAULT_INJECTION)


def checks(context: Context) -> Iterator[Check]:
    for machine in (Machine("switch"), Machine("host-bridge", iommu=True), Machine("no-route")):
        yield Check(machine.label, partial(run, context, machine),
                    default=machine.topology != "no-route")
