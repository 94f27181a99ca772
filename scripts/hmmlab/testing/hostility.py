# SPDX-License-Identifier: GPL-2.0
"""What a long run on a hostile NIC must have met."""

from collections.abc import Mapping

from ..vm.machine import Machine
from .results import Result, verdict

SEED = 1

_ALWAYS = ("slow_umrs", "queued_peer_writes", "repeated_faults", "late_faults", "rnr_naks",
           "dropped_packets", "split_atomics")
_BY_SCHEME = {"transport": ("sizeless_faults",), "memory": ("random_windows", "extra_fault_events")}


def shown(machine: Machine, counters: Mapping[str, int]) -> list[Result]:
    if machine.hostile is None:
        return []
    counts = {name: counters[name] for name in (*_ALWAYS, *_BY_SCHEME[machine.scheme])}
    return [verdict("the NIC did all that it may", all(counts.values()),
                    " ".join(f"{name}={count}" for name, count in counts.items()))]
