# SPDX-License-Identifier: GPL-2.0
"""The real amdgpu and amdkfd on amdgpu-model, under NIC traffic, also with KASAN and lockdep."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..builds.kernel import AMDGPU
from ..testing import differences
from ..testing.inputs import GPU_MODEL, TOOLS_GUEST
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context
from ..vm.machine import Machine
from . import stress

DEFAULT = False
ORDER = 140
INPUTS = (*TOOLS_GUEST, *GPU_MODEL)
SOAK_OPERATIONS = 100_000
DEBUG_OPERATIONS = 2_000

_CONFORMANCE = "hmm-p2p-conformance-tests"
# So that VRAM is soon full.
_LITTLE_VRAM = Machine(kernel_arguments=("amdgpu.vramlimit=128",))
# With emu_mode=1, the driver's test of VRAM warns on each resume.
_RESUMABLE = Machine(kernel_arguments=(*_LITTLE_VRAM.kernel_arguments, "amdgpu.emu_mode=0"))
_SMALL_BAR = Machine(kernel_arguments=("amdgpu.vis_vramlimit=256",))
# TTM evicts until VRAM is empty, while amdkfd keeps restoring its process's other buffers. On the
# debug kernel TTM can take minutes to win.
_NEEDS_SPEED = "Drain.AnEvictionOfAllVram*"


def _with_retry_faults(context: Context) -> Context:
    return replace(context, environment={**context.environment, "HMM_P2P_KFD_XNACK": "1"})


def _checked_write(context: Context) -> list[Result]:
    done = context.guest(["checked-write"])
    nic, gpu = done.nic_counters, done.gpu_counters
    log = f"{done.output}\n{nic}\n{gpu}"
    return [verdict("the GPU reads the right bytes", done.status == 0, log),
            verdict("its SDMA queue read them, in VRAM", gpu["user_bytes_in_vram"] > 0, log),
            verdict("no page migrates", done.output.count(": 0 pages migrated") == 2, log),
            verdict("the payload goes to VRAM, and none through RAM", nic["payload_to_peer"] > 0
                    and nic["payload_to_ram"] == nic["payload_from_ram"] == 0, log)]


def _under_traffic(context: Context, prefix: str) -> Iterator[Check]:
    faulting = _with_retry_faults(context)
    for name, where, machine, tests in [
            ("movement", context, _LITTLE_VRAM, "Movement.*:LostRange.*:Split.*:Hole.*:Drain.*"),
            ("retry-faults", faulting, _LITTLE_VRAM, "RetryFaults.*:LostRange.*:Drain.*"),
            ("small-bar", context, _SMALL_BAR, "SmallBar.*"),
            ("suspend", context, _RESUMABLE, "Suspend.*"),
            ("unbind", context, _LITTLE_VRAM, "Unbind.*")]:
        if context.variant == "debug":
            tests += f"-{_NEEDS_SPEED}"
        chosen = context.environment.get("GTEST_FILTER", tests)
        yield Check(prefix + name, partial(where.gtest, "hmm-p2p-amdkfd-tests",
                                           f"--gtest_filter={chosen}", machine=machine))


def checks(context: Context) -> Iterator[Check]:
    context = replace(context, gpu=AMDGPU, wrapper=("vram-check",))
    debug = context.on("debug")
    yield Check("stock-driver", partial(context.on("stock").gtest, _CONFORMANCE))
    yield Check("back-end", partial(context.gtest, _CONFORMANCE))
    yield Check("checked-write", partial(_checked_write, context))
    yield from _under_traffic(context, "")
    yield Check("verbs", partial(differences.verbs_tests, context, Machine()))
    yield Check("soak", partial(stress.run, context, _LITTLE_VRAM, SOAK_OPERATIONS))
    yield from _under_traffic(debug, "debug+")
    yield Check("debug+stress", partial(stress.run, debug, _LITTLE_VRAM, DEBUG_OPERATIONS))
