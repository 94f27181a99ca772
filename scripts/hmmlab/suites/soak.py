# SPDX-License-Identifier: GPL-2.0
"""The stress test for a million operations; --verbose prints its figures."""

from collections.abc import Iterator
from functools import partial

from ..testing.inputs import VERBS_GUEST
from ..testing.suite import Check, Context
from ..vm.machine import Machine
from . import stress

DEFAULT = False
ORDER = 210
INPUTS = VERBS_GUEST
OPERATIONS = 1_000_000


def checks(context: Context) -> Iterator[Check]:
    machine = Machine()
    yield Check(machine.label, partial(stress.run, context, machine, OPERATIONS))
