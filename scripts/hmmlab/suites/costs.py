# SPDX-License-Identifier: GPL-2.0
"""What NIC faults cost in guest instructions: GPU against RAM, patched against stock, by size."""

import json
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from ..support.errors import LabError
from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, last_lines, verdict
from ..testing.suite import Check, Context
from ..vm.machine import MIB, Machine

DEFAULT = False
ORDER = 130
INPUTS = TOOLS_GUEST

GPU_OVER_RAM = 1.25
PATCHED_OVER_STOCK = 1.05
OVER_LINEAR = 1.10
SMALL, LARGE = 64 * MIB, 640 * MIB
# The cost of a small fault differs between boots by about as much as its limit allows.
BOOTS = 5

# By memory, folios and bytes.
Costs = Mapping[tuple[str, str, int], Mapping[str, float]]


def _measure(context: Context, memory: str, sizes: str, rounds: int) -> Costs:
    command = ["hmm-p2p", "bench", "faults", "--json", f"--memory={memory}", f"--sizes={sizes}",
               f"--rounds={rounds}"]
    done = context.guest(command, Machine(cpus=1, icount=True), timeout_s=3600)
    if done.status:
        raise LabError("hmm-p2p bench faults failed", last_lines(done.output))
    costs = json.loads(done.output[done.output.index("{"):])["fault_costs"]
    return {(cost["memory"], cost["folios"], cost["bytes"]): cost for cost in costs}


def _at_most(name: str, value: float, base: float, limit: float) -> Result:
    return verdict(f"{name}: {value:,.0f} / {base:,.0f} = {value / base:.3f}",
                   value <= limit * base, f"the limit is {limit:g}")


def _life(cost: Mapping[str, float]) -> float:
    return cost["register_ns"] + cost["fault_ns"] + cost["deregister_ns"]


def _compare(name: str, values: Sequence[float], bases: Sequence[float], limit: float) -> Result:
    """Judges the medians over boots, and shows how far single boots differ."""
    ratios = [value / base for value, base in zip(values, bases, strict=True)]
    return _at_most(f"{name} (boots {min(ratios):.3f} to {max(ratios):.3f})",
                    median(values), median(bases), limit)


def _first_fault(context: Context) -> Iterator[Result]:
    sizes, rounds = "4K,64K,2M", 25
    patched, stock = [], []
    for _ in range(BOOTS):
        patched.append(_measure(context, "absent,ram,gpu", sizes, rounds))
        stock.append(_measure(context.on("stock"), "absent,ram", sizes, rounds))
    for key in patched[0]:
        memory, folios, size = key
        case = f"{size >> 10} KiB in {folios} folios"
        faults = [boot[key]["fault_ns"] for boot in patched]
        if memory == "gpu":
            yield verdict(f"{case} stay on the GPU",
                          all(boot[key]["pages_on_gpu"] == size >> 12 for boot in patched))
            yield _compare(f"fault on {case}, GPU / RAM", faults,
                           [boot["ram", folios, size]["fault_ns"] for boot in patched],
                           GPU_OVER_RAM)
        else:
            yield _compare(f"fault on {case} ({memory}), patched / stock", faults,
                           [boot[key]["fault_ns"] for boot in stock], PATCHED_OVER_STOCK)
            yield _compare(f"region's life on {case} ({memory}), patched / stock",
                           [_life(boot[key]) for boot in patched],
                           [_life(boot[key]) for boot in stock], PATCHED_OVER_STOCK)


def _used_bytes(cost: Mapping[str, float]) -> float:
    """ODP's array has 8 bytes for each page, and kmalloc rounds it up to a power of two."""
    array = int(cost["bytes"]) // 4096 * 8
    return cost["kernel_bytes"] - ((1 << (array - 1).bit_length()) - array)


def _scaling(context: Context) -> Iterator[Result]:
    costs = _measure(context, "gpu", f"{SMALL},{LARGE}", 3)
    limit = LARGE / SMALL * OVER_LINEAR
    for folios in ("small", "huge"):
        small, large = costs["gpu", folios, SMALL], costs["gpu", folios, LARGE]
        case = f"in {folios} folios, 640 MiB / 64 MiB"
        yield verdict(f"640 MiB in {folios} folios stay on the GPU, with no second fault",
                      large["pages_on_gpu"] == LARGE >> 12 and not large["second_pass_faults"])
        yield _at_most(f"instructions {case}", _life(large), _life(small), limit)
        yield _at_most(f"kernel bytes without rounding {case}", _used_bytes(large),
                       _used_bytes(small), limit)


def checks(context: Context) -> Iterator[Check]:
    yield Check("first-fault", lambda: list(_first_fault(context)))
    yield Check("scaling", lambda: list(_scaling(context)))
