# SPDX-License-Identifier: GPL-2.0
"""The verbs tests on each topology, with and without the IOMMU, and on each card."""

from collections.abc import Iterator
from functools import partial

from ..testing.differences import with_expected_skips
from ..testing.inputs import VERBS_GUEST
from ..testing.results import Result
from ..testing.suite import Check, Context
from ..vm.machine import CONNECTX_7, TOPOLOGIES, Machine

DEFAULT = True
ORDER = 70
INPUTS = VERBS_GUEST

# Each route, and each fault scheme. Many tests come in four shapes of buffer, of which each of
# these machines runs one in the first tier, and the other three in the second.
_FIRST_TIER = {"switch": "2MiB_explicit", "host-bridge+iommu": "4KiB_explicit",
               "no-route": "2MiB_implicit", "switch+connectx-7": "4KiB_implicit"}
# These move much memory or wait for the kernel's timers, and run with the other shapes.
_SLOW = "Large*:SlowMigration.*:ImplicitChild.IsReleased*"


def run(context: Context, machine: Machine, *arguments: str) -> list[Result]:
    results = context.gtest("hmm-p2p-verbs-tests", *arguments, machine=machine)
    return with_expected_skips(context, results)


def checks(context: Context) -> Iterator[Check]:
    machines = [Machine(topology, iommu) for topology in TOPOLOGIES for iommu in (False, True)]
    for machine in (*machines, Machine(nic=CONNECTX_7),
                    Machine("host-bridge", iommu=True, nic=CONNECTX_7),
                    Machine("no-route", nic=CONNECTX_7), Machine(fault_scheme="memory")):
        tests = partial(run, context, machine)
        first = _FIRST_TIER.get(machine.label)
        if not first or "GTEST_FILTER" in context.environment:
            yield Check(machine.label, tests, bool(first))
            continue
        later = ":".join([_SLOW, *(f"*/{each}" for each in _FIRST_TIER.values() if each != first)])
        yield Check(machine.label, partial(tests, f"--gtest_filter=-{later}"))
        yield Check(f"{machine.label}+other-shapes", partial(tests, f"--gtest_filter={later}"),
                    default=False)
