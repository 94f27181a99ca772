# SPDX-License-Identifier: GPL-2.0
"""hmm-p2p doctor, live: its verdict on each topology, and when the NIC model fails."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.suite import Check, Context, bash
from ..vm.machine import CONNECTX_7, Machine

DEFAULT = True
ORDER = 80
INPUTS = TOOLS_GUEST
BROKEN_STATUS = 3

_SWITCH = "/sys/module/mlx5_ib/parameters/odp_p2p"
_DOCTOR = "hmm-p2p doctor --json --gpu testgpu0"
# By address, since a GPU that cannot be opened has no name.
_UNPRIVILEGED = ("setpriv --reuid 65534 --regid 65534 --clear-groups "
                 "hmm-p2p doctor --json --gpu 0000:04:00.0")
_END_OF_CASE = re.compile(r"^status (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    """A command that prints the doctor's JSON for one pair, and what that must say."""

    name: str
    command: str
    verdict: str
    # Parts of the pair's reason, fix or evidence.
    says: Sequence[str] = ()
    broken: Sequence[str] = ()
    never_says: Sequence[str] = ()


def _injecting(faults: str) -> str:
    return f"trap 'mlx5-model-inject mlx5_0' EXIT; mlx5-model-inject mlx5_0 {faults}; {_DOCTOR}"


def _forbidding(device: str) -> str:
    return f"trap 'chmod a+rw {device}' EXIT; chmod go= {device}; {_UNPRIVILEGED}"


def _peer_cases(route: str, domain: str, suspect: str) -> list[Case]:
    return [
        Case("healthy", _DOCTOR, "direct",
             [route, domain, "all 256 pages stayed on the GPU", "the topology is virtual",
              "writes was lost"]),
        Case("dropped writes", _injecting("drop-peer-writes"), "broken",
             ["the GPU sees the old bytes", suspect], ["write"]),
        Case("failed reads", _injecting("fail-peer-reads"), "broken", ["vendor error"], ["read"]),
    ]


_ON_SWITCH = [
    *_peer_cases("by bus address", "no IOMMU", "run hmm-p2p doctor there"),
    Case("both faults", _injecting("drop-peer-writes fail-peer-reads"), "broken",
         broken=["write", "read"]),
    Case("the fault scheme", f"{_DOCTOR} --no-probe", "unknown",
         ["the transport fault scheme", "UCX_IB_MLX5_DEVX_OBJECTS="]),
    Case("half a window", "hmm-p2p doctor --json --gpu testgpu1", "direct", ["window is 32 MiB"]),
    Case("no window", "hmm-p2p doctor --json --gpu testgpu2", "migrates", ["declares no alias"]),
    Case("no probe", f"{_DOCTOR} --no-probe", "unknown", ["still needed: probe"]),
    Case("snapshot", f"{_DOCTOR} --save /tmp/saved >/dev/null; {_DOCTOR} --from /tmp/saved",
         "direct"),
    Case("without root", f"{_UNPRIVILEGED} --no-probe", "unknown", ["ACS unknown: needs root"]),
    Case("a forbidden GPU", _forbidding("/dev/testgpu0"), "unknown",
         ["/dev/testgpu0: Permission denied", "access to the GPU's device file", "no permission"],
         never_says=["CUDA", "HIP", "no back end"]),
    Case("a forbidden NIC", _forbidding("/dev/infiniband/uverbs0"), "unknown",
         ["access to /dev/infiniband", "no permission"], never_says=["CUDA", "HIP"]),
    Case("switch off, and left off", f"echo N >{_SWITCH}; {_DOCTOR}; test $(<{_SWITCH}) = N",
         "migrates", ["odp_p2p is off", "256 of 256 pages moved to RAM",
                      "region that asked was direct", "run --memory as-is"]),
    Case("switch off, and dropped writes", f"echo N >{_SWITCH}; {_injecting('drop-peer-writes')}",
         "broken", ["in a region that asks: it completed, but", "let no job ask"], ["write"]),
]
_ON_HOST_BRIDGE = _peer_cases("which the kernel allows", "its domain is DMA", "iommu=pt")
_ON_NO_ROUTE = [Case("healthy", _DOCTOR, "migrates", ["does not trust", "under one PCIe switch"])]
_ON_BROKEN_FENCE = [
    Case("lost writes", _DOCTOR, "broken",
         ["all 256 pages stayed on the GPU", "were lost when their page moved",
          "keep data safe first", "the memory fault scheme"], ["write"]),
    Case("snapshot", f"{_DOCTOR} --save /tmp/saved >/dev/null || {_DOCTOR} --from /tmp/saved",
         "broken", ["can be lost when its page migrates"], ["write"]),
]
_ON_STOCK = [
    Case("healthy", _DOCTOR, "migrates", ["lacks the series", "256 of 256 pages moved to RAM"]),
    Case("dropped writes", _injecting("drop-peer-writes"), "broken",
         ["NIC write of a dma-buf: it completed, but"], ["write"]),
]


def _judge(case: Case, distance: str, output: str, status: int) -> Result:
    try:
        (pair,) = json.loads(output)["pairs"]
    except ValueError:
        return verdict(case.name, False, last_lines(output))
    text = json.dumps(pair, indent=1)
    expected = ("mlx5_0", distance, case.verdict, list(case.broken),
                BROKEN_STATUS if case.broken else 0)
    actual = (pair["nic"], pair["distance"], pair["verdict"], pair["broken_directions"], status)
    missing = [part for part in case.says if part not in text]
    unwanted = [part for part in case.never_says if part in text]
    return verdict(case.name, actual == expected and not missing and not unwanted,
                   f"{text}\nexpected {expected}, got {actual}; missing: {missing}; "
                   f"unwanted: {unwanted}")


def _run(context: Context, machine: Machine, distance: str, cases: Sequence[Case]) -> list[Result]:
    script = 'for command; do status=0; bash -ec "$command" || status=$?; echo status $status; done'
    done = context.guest(bash(script, *(case.command for case in cases)), machine)
    pieces = _END_OF_CASE.split(done.output)
    if len(pieces) != 2 * len(cases) + 1:
        return [verdict("every case ran", False, last_lines(done.output))]
    return [_judge(case, distance, output, int(status))
            for case, output, status in zip(cases, pieces[0::2], pieces[1::2])]


def run_on_sound_card(context: Context, machine: Machine) -> list[Result]:
    says = ["writes was lost", f"{machine.scheme} fault"]
    return _run(context, machine, "PIX", [Case("healthy", _DOCTOR, "direct", says)])


def run_on_stock(context: Context) -> list[Result]:
    return _run(context.on("stock"), Machine(), "PIX", _ON_STOCK)


def checks(context: Context) -> Iterator[Check]:
    for machine, distance, cases in [(Machine("switch"), "PIX", _ON_SWITCH),
                                     (Machine("host-bridge", iommu=True), "PHB", _ON_HOST_BRIDGE),
                                     (Machine("no-route"), "PHB", _ON_NO_ROUTE)]:
        yield Check(machine.label, partial(_run, context, machine, distance, cases),
                    default=not machine.iommu)
    unfenced = Machine(nic=CONNECTX_7, model_arguments=("--break-fence",))
    yield Check("broken-fence", partial(_run, context, unfenced, "PIX", _ON_BROKEN_FENCE))
