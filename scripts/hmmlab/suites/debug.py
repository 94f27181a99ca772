# SPDX-License-Identifier: GPL-2.0
"""The kselftests, the verbs tests and the stress test on the kernel with KASAN and lockdep."""

from collections.abc import Iterator
from functools import partial

from ..testing.suite import Check, Context
from ..vm.machine import Machine
from . import kselftests, matrix, stress

DEFAULT = True
ORDER = 90
STRESS_OPERATIONS = 2_000


def checks(context: Context) -> Iterator[Check]:
    debug = context.on("debug")
    # The route on which an alias goes through the DMA API, whose use this kernel checks.
    translated = Machine("host-bridge", iommu=True)
    yield Check("kselftests", partial(kselftests.run, debug, translated))
    yield Check("verbs", partial(matrix.run, debug, Machine()))
    yield Check("memory-scheme", partial(matrix.run, debug, Machine(fault_scheme="memory"),
                                         "--gtest_filter=Disruption.*InsideAFault*"))
    yield Check("stress", partial(stress.run, debug, translated, STRESS_OPERATIONS))
