# SPDX-License-Identifier: GPL-2.0
"""Long runs of the stress test, also on the debug kernel; --verbose prints their figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..testing.hostility import SEED
from ..testing.inputs import VERBS_GUEST
from ..testing.suite import Check, Context
from ..vm.machine import CONNECTX_7, FAULT_SCHEMES, Machine
from . import stress

DEFAULT = False
ORDER = 210
INPUTS = VERBS_GUEST
OPERATIONS = 1_000_000
# The debug kernel takes about as long for these.
DEBUG_OPERATIONS = 50_000


def checks(context: Context) -> Iterator[Check]:
    for machine in (Machine(), Machine(nic=CONNECTX_7, hostile=SEED)):
        yield Check(machine.label, partial(stress.run, context, machine, OPERATIONS))
    debug = replace(context.on("debug"), wrapper=("leak-check",))
    for scheme in FAULT_SCHEMES:
        yield Check(f"debug+{scheme}-scheme",
                    partial(stress.run, debug, Machine(fault_scheme=scheme), DEBUG_OPERATIONS))
