# SPDX-License-Identifier: GPL-2.0
"""The kselftests, verbs tests and stress on a server's kernel with KASAN, lockdep and kmemleak."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..testing.inputs import KSELFTESTS, VERBS_GUEST
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context
from ..vm.machine import Machine
from . import kselftests, matrix, stress

DEFAULT = False
ORDER = 105
INPUTS = (*KSELFTESTS, *VERBS_GUEST)
STRESS_OPERATIONS = 2_000
# The tests that take the memory scheme's handler down paths of its own.
_IN_MEMORY_SCHEME = ("Disruption.*InsideAFault*", "OuterKey.*", "PrefetchWindow.*", "LiveChild.*",
                     "DisruptionOfAllocationsIn*")

_FEATURES = {
    "swap": "grep zram /proc/swaps",
    "memory cgroups": "grep -w memory /sys/fs/cgroup/cgroup.controllers",
    "KSM": "grep -x 1 /sys/kernel/mm/ksm/run",
    "soft-dirty": "grep -w sd /proc/self/smaps",
    "two NUMA nodes": "cd /sys/devices/system/node; grep -x 0-1 has_cpu && grep -x 0-1 has_memory",
    "THP always": "grep -F '[always]' /sys/kernel/mm/transparent_hugepage/enabled",
    "KASAN": "zgrep -x CONFIG_KASAN=y /proc/config.gz",
    "lockdep": "grep -E 'debug_locks: +1' /proc/lockdep_stats",
    "kmemleak": "echo scan >/sys/kernel/debug/kmemleak",
}


def _features(context: Context) -> list[Result]:
    done = context.guest(["sh", "-c", 'for test; do sh -c "$test" >/dev/null; echo $?; done', "sh",
                          *_FEATURES.values()], parts=frozenset())
    statuses = [line for line in done.output.splitlines() if line.isdecimal()]
    return [verdict(name, status == "0", done.output)
            for name, status in zip(_FEATURES, statuses, strict=True)]


def checks(context: Context) -> Iterator[Check]:
    debug = replace(context.on("debug"), wrapper=("leak-check",))
    swapped = replace(debug, wrapper=(*debug.wrapper, "under-pressure"))
    # For tests that expect exact counts of faults and of pages in RAM.
    pressed = replace(debug, wrapper=(*swapped.wrapper, "--keep-pages"))
    # The route on which an alias goes through the DMA API, whose use this kernel checks.
    translated = Machine("host-bridge", iommu=True)
    yield Check("features", partial(_features, context.on("debug")))
    for suffix, counting, racing in [("", debug, debug), ("+pressure", pressed, swapped)]:
        yield Check(f"kselftests{suffix}", partial(kselftests.run, counting, translated))
        yield Check(f"verbs{suffix}", partial(matrix.run, counting, Machine()))
        yield Check(f"stress{suffix}", partial(stress.run, racing, translated, STRESS_OPERATIONS))
    yield Check("memory-scheme", partial(matrix.run, debug, Machine(fault_scheme="memory"),
                                         f"--gtest_filter={':'.join(_IN_MEMORY_SCHEME)}"))
