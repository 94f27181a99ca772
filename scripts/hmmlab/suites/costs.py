# SPDX-License-Identifier: GPL-2.0
"""What NIC faults cost in guest instructions: GPU against RAM, patched against stock, by size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from ..builds.patching import description
from ..testing.cost_file import CostFile
from ..testing.fault_costs import OFF, ON, ROUTES, STOCK, Batch, Cost, Costs, measure, subject
from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context

DEFAULT = False
ORDER = 130
INPUTS = TOOLS_GUEST

GPU_OVER_RAM = 1.15
PATCHED_OVER_STOCK = 1.05
OVER_LINEAR = 1.10
# For the fault and the deregistration of one 2 MiB folio on the GPU.
BUDGET, BUDGET_ROUTE, BUDGET_CASE = 400_000, "host-bridge+iommu", "2 MiB, huge folios"

QUANTITIES = ("fault", "repeated", "life")
GPU, RAM = subject(ON, "gpu"), subject(ON, "ram")
BATCHES = (
    Batch("4K,64K", 15, options=("--repeat",)),
    Batch("2M", 9, options=("--repeat",)),
    Batch("2M", 9, ("ram", "gpu"), ("--repeat", "--scatter")),
    # Two faults in a row keep a stock kernel's child key alive through the invalidation.
    Batch("8K", 9, options=("--repeat", "--implicit", "--write-size=4K")),
    Batch("2M", 3, ("ram", "gpu"), ("--repeat", "--implicit")))
SCALING = "scaling"
SMALL, LARGE = 64, 640


def take(context: Context, check: str) -> Costs:
    """The figures for a route, or for SCALING."""
    if check == SCALING:
        return measure(context, ROUTES["switch"], [Batch(f"{SMALL}M,{LARGE}M", 1, ("gpu",))], [ON])
    return measure(context, ROUTES[check], BATCHES)


def against_stock(subjects: Sequence[str]) -> list[tuple[str, str]]:
    """Each of the subjects that is on the patched kernel and not on the GPU, with its baseline."""
    return [(subject(setting, memory), subject(STOCK, memory))
            for setting in (OFF, ON) for memory in ("absent", "ram")
            if subject(setting, memory) in subjects]


def budgeted(costs: Costs) -> int:
    return costs[BUDGET_CASE][GPU].fault + costs[BUDGET_CASE][GPU].deregister


def used_bytes(cost: Cost) -> int:
    """ODP's array has 8 bytes for each page, and kmalloc rounds it up to a power of two."""
    array = cost.pages * 8
    return cost.kernel_bytes - ((1 << (array - 1).bit_length()) - array)


def scaling_pairs(costs: Costs) -> Iterator[tuple[str, Cost, Cost]]:
    for folios in ("small folios", "huge folios"):
        yield folios, costs[f"{SMALL} MiB, {folios}"][GPU], costs[f"{LARGE} MiB, {folios}"][GPU]


def _at_most(name: str, value: int, base: int, limit: float) -> Result:
    return verdict(f"{name}: {value:,} / {base:,} = {value / base:.3f}", value <= limit * base,
                   f"the limit is {limit:g}")


def _as_intended(costs: Costs, repeated: bool) -> Iterator[Result]:
    for case, subjects in costs.items():
        wrong = [f"{name}: {cost}" for name, cost in subjects.items()
                 if cost.pages_on_gpu != (cost.pages if name == GPU else 0) or not cost.faults
                 or cost.needless_faults or bool(cost.refaults) != repeated]
        yield verdict(f"{case}: pages stay in place, and only unmapped ones fault", not wrong,
                      "\n".join(wrong))


def _ratios(costs: Costs, quantities: Sequence[str]) -> Iterator[Result]:
    for case, subjects in costs.items():
        limits = {(GPU, RAM): GPU_OVER_RAM,
                  **dict.fromkeys(against_stock(list(subjects)), PATCHED_OVER_STOCK)}
        for (over, under), limit in limits.items():
            for quantity in quantities:
                yield _at_most(f"{case}: {quantity}, {over} over {under}",
                               getattr(subjects[over], quantity),
                               getattr(subjects[under], quantity), limit)


def _linear(costs: Costs) -> Iterator[Result]:
    limit = LARGE / SMALL * OVER_LINEAR
    for folios, small, large in scaling_pairs(costs):
        case = f"{LARGE} MiB over {SMALL} MiB, {folios}"
        yield _at_most(f"{case}: life", large.life, small.life, limit)
        yield _at_most(f"{case}: kernel bytes without rounding", used_bytes(large),
                       used_bytes(small), limit)


def judge(check: str, costs: Costs) -> list[Result]:
    if check == SCALING:
        return [*_as_intended(costs, repeated=False), *_linear(costs)]
    results = [*_as_intended(costs, repeated=True), *_ratios(costs, QUANTITIES)]
    if check == BUDGET_ROUTE:
        results.append(_at_most(f"{BUDGET_CASE}: fault and deregistration, {GPU} over the budget",
                                budgeted(costs), BUDGET, 1))
    return results


def checks(context: Context) -> Iterator[Check]:
    taken = cache(partial(take, context))

    def run(check: str) -> list[Result]:
        first, *others = judge(check, taken(check))
        text = CostFile(description(context.lab), taken(check)).text()
        return [replace(first, files={CostFile.name(check): text}), *others]

    for name in (*ROUTES, SCALING):
        yield Check(name, partial(run, name))
    # A part of `switch`, whose boots it shares.
    yield Check("first-fault", lambda: list(_ratios(taken("switch"), ["fault"])))
