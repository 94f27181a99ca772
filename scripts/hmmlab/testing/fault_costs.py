# SPDX-License-Identifier: GPL-2.0
"""Counts the guest instructions that NIC faults take. docs/results.md gives the method.

A *case* is a size and a way to use a region. A *subject* is a kernel, whether the region is opted
in, and where the pages are. On each route, a case and a subject have one Cost.

Each kernel boots once on each route, with the transport fault scheme. Registration, discard and
deregistration count the caller and the kernel's work queues, until the threads that they woke are
at rest. A fault counts the work queues, and on an implicit region includes making the child key.
An invalidation is the discard, less a discard of such pages in no region. Small folios are as the
allocator hands them out, which for RAM tends to be contiguous at the first fault and in reverse
order at the second; scattered ones are never contiguous.

-icount alone does not make a small fault repeat, since the NIC model is another process and Linux
charges an interrupt to whichever task it lands in. So the guest has one vCPU, which takes turns
with the model, and the settings below remove what else varies. `bench faults` flushes the LRU
batches before each step. Only work queues count among kernel threads, because idle time passes at
the host's rate and brings RCU's thread in. The lower quartile drops the rounds that a tick hit.
"""

import json
import os
import random
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..builds.image import build_image
from ..support.errors import LabError
from ..vm.machine import Machine
from .results import last_lines
from .suite import Context, bash

KIB, MIB, PAGE = 1 << 10, 1 << 20, 4096
ROUTES = {machine.label: machine for machine in (
    Machine(topology, iommu) for topology in ("switch", "host-bridge") for iommu in (False, True))}
STOCK, OFF, ON = "stock", "off", "on"

_STEADY = (
    # A calibration would scale all of a boot's counts.
    "tsc_early_khz=1000000",
    # These keep the page tables' shape, and the page allocator's path, the same in every round.
    "norandmaps", "sysctl.vm.percpu_pagelist_high_fraction=8")
# The features that make a wake-up's cost depend on what ran before it are turned off. Progress
# stays in the guest, since its way out raises interrupts.
_PRELUDE = """
for feature in HRTICK WAKEUP_PREEMPTION DELAY_DEQUEUE PLACE_LAG; do
    echo "NO_$feature" >/sys/kernel/debug/sched/features
done
faults() {
    hmm-p2p bench faults --json "$@" >>/tmp/costs 2>/tmp/log || { cat /tmp/log; exit 1; }
}
"""
_PARTS = frozenset({"model", "tools", "testgpu"})
_SWITCH = "/sys/module/mlx5_ib/parameters/odp_p2p"


@dataclass(frozen=True)
class Batch:
    """Cases that one run of `hmm-p2p bench faults` measures."""

    sizes: str
    rounds: int
    memories: tuple[str, ...] = ("absent", "ram", "gpu")
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cost:
    """Instructions for each step, and the evidence that the step was the one intended."""

    register: int
    fault: int
    invalidate: int
    refault: int
    deregister: int
    pages: int
    pages_on_gpu: int
    faults: int
    needless_faults: int
    refaults: int
    kernel_bytes: int

    @property
    def repeated(self) -> int:
        return self.invalidate + self.refault

    @property
    def life(self) -> int:
        return self.register + self.fault + self.deregister


# By case, then by subject.
Costs = Mapping[str, Mapping[str, Cost]]


def subject(setting: str, memory: str) -> str:
    return f"{setting}/{memory}"


def estimate(measured: Mapping[str, Any]) -> Cost:
    """Takes each step's lower quartile, since ticks and background threads only add to a round."""
    def usual(step: str) -> int:
        times = sorted(float(one[f"{step}_ns"]) for one in measured["rounds"])
        return round(times[len(times) // 4])

    return Cost(usual("register"), usual("fault"), usual("discard") - usual("bare_discard"),
                usual("refault"), usual("deregister"), measured["bytes"] // PAGE,
                measured["pages_on_gpu"], measured["first_pass_faults"],
                measured["second_pass_faults"], measured["refaults"] or 0,
                round(measured["kernel_bytes"]))


def case_name(measured: Mapping[str, Any]) -> str:
    size = measured["bytes"]
    name = f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"
    if size >= 2 * MIB:
        name += (", scattered" if measured["scattered"] else
                 ", huge folios" if measured["folios"] == "huge" else ", small folios")
    if measured["write_bytes"] == PAGE:
        name += ", page by page"
    return f"{name}, implicit" if measured["implicit"] else name


def _script(setting: str, batches: Sequence[Batch]) -> Iterator[str]:
    if setting != STOCK:
        yield f"echo {int(setting == ON)} >{_SWITCH}"
    for batch in batches:
        memories = [memory for memory in batch.memories if memory != "gpu" or setting == ON]
        yield shlex.join(["faults", f"--sizes={batch.sizes}", f"--rounds={batch.rounds}",
                          f"--memory={','.join(memories)}", *batch.options])


def _documents(output: str) -> Iterator[Any]:
    end = 0
    while (start := output.find("{", end)) >= 0:
        document, end = json.JSONDecoder().raw_decode(output, start)
        yield document


@contextmanager
def taking_turns() -> Iterator[None]:
    """What this thread starts shares one CPU, and a process that wakes there preempts no other.

    So the NIC model answers when the guest has gone to sleep, on an idle host as on a busy one.
    """
    cpus = os.sched_getaffinity(0)
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    os.sched_setaffinity(0, {random.choice(list(cpus))})
    try:
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        yield
    finally:
        os.sched_setscheduler(0, policy, priority)
        os.sched_setaffinity(0, cpus)


def _boot(context: Context, route: Machine, settings: Sequence[str],
          batches: Sequence[Batch]) -> Iterator[tuple[str, Any]]:
    lines = [line for setting in settings for line in _script(setting, batches)]
    script = "\n".join([_PRELUDE, *lines, "cat /tmp/costs"])
    machine = replace(route, cpus=1, icount=True, kernel_arguments=_STEADY)
    # The build is to have every CPU.
    build_image(context.kernel, _PARTS)
    with taking_turns():
        done = context.guest(bash(script), machine, timeout_s=3600, parts=_PARTS)
    if done.status:
        raise LabError("hmm-p2p bench faults failed", last_lines(done.output))
    for document in _documents(done.output):
        setting = {None: STOCK, False: OFF, True: ON}[document["odp_p2p"]]
        if setting not in settings:
            raise LabError(f"the {context.variant} kernel's odp_p2p is {document['odp_p2p']}")
        yield from ((setting, measured) for measured in document["fault_costs"])


def measure(context: Context, route: Machine, batches: Sequence[Batch],
            settings: Sequence[str] = (STOCK, OFF, ON)) -> Costs:
    """Boots each kernel that the settings need, once."""
    costs: dict[str, dict[str, Cost]] = {}
    for kernel, its_settings in ((context.on("stock"), [STOCK]), (context, [OFF, ON])):
        if wanted := [setting for setting in its_settings if setting in settings]:
            for setting, measured in _boot(kernel, route, wanted, batches):
                subjects = costs.setdefault(case_name(measured), {})
                subjects[subject(setting, measured["memory"])] = estimate(measured)
    return costs
