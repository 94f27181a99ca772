# SPDX-License-Identifier: GPL-2.0
"""The manual's figures from the result files of the costs suite."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ..suites import costs as suite
from ..testing.cost_file import CostFile
from ..testing.fault_costs import ROUTES, STOCK, Cost, Costs, subject
from .markdown import paragraph, table


def _marked(text: str, missed: bool) -> str:
    return f"**{text}**" if missed else text


def _instructions(saved: Mapping[str, Costs]) -> Iterator[list[str]]:
    for route in ("switch", suite.BUDGET_ROUTE):
        for case in ("4 KiB", "2 MiB, small folios", "2 MiB, huge folios"):
            costs = [saved[route][case][name]
                     for name in (subject(STOCK, "ram"), suite.RAM, suite.GPU)]
            yield [f"`{route}`, {case}", *(f"{cost.fault:,}" for cost in costs),
                   *(f"{cost.deregister:,}" for cost in costs)]


def _ratios(saved: Mapping[str, Costs], title: str, limit: float,
            pairs: Callable[[Sequence[str]], Sequence[tuple[str, str]]]) -> Iterator[list[str]]:
    def highest(route: str, quantity: str) -> str:
        ratio = max(getattr(subjects[over], quantity) / getattr(subjects[under], quantity)
                    for subjects in saved[route].values() for over, under in pairs(list(subjects)))
        return _marked(f"{ratio:.2f}", ratio > limit)

    for quantity in suite.QUANTITIES:
        yield [f"{title}, *{quantity}*", f"{limit:g}",
               *(highest(route, quantity) for route in ROUTES)]


def _scaling(costs: Costs) -> str:
    pairs = [(small, large) for _, small, large in suite.scaling_pairs(costs)]

    def growth(of: Callable[[Cost], int]) -> str:
        return f"{max(of(large) / of(small) for small, large in pairs):.1f}"

    return paragraph(
        f"A region of {suite.LARGE} MiB takes at most {growth(lambda cost: cost.life)} times the "
        f"instructions of one of {suite.SMALL} MiB. It takes up to "
        f"{growth(lambda cost: cost.kernel_bytes)} times the kernel memory, or "
        f"{growth(suite.used_bytes)} times without `kmalloc()`'s rounding.")


def blocks(results: Path) -> dict[str, str]:
    files = {check: CostFile.load(results / CostFile.name(check))
             for check in (*ROUTES, suite.SCALING)}
    saved = {check: file.costs for check, file in files.items()}
    spent = suite.budgeted(saved[suite.BUDGET_ROUTE])
    return {
        "kernel": f"The kernel is {files[suite.SCALING].kernel}.",
        "instructions": table(["Instructions", "Fault: stock", "RAM", "GPU", "Deregister: stock",
                               "RAM", "GPU"], _instructions(saved)),
        "ratios": "\n\n".join([
            table(["Highest ratio", "Limit", *(f"`{route}`" for route in ROUTES)], [
                *_ratios(saved, "GPU over RAM", suite.GPU_OVER_RAM,
                         lambda _: [(suite.GPU, suite.RAM)]),
                *_ratios(saved, "Patched over stock", suite.PATCHED_OVER_STOCK,
                         suite.against_stock)]),
            paragraph(f"On `{suite.BUDGET_ROUTE}`, one 2 MiB GPU folio takes "
                      f"{_marked(f'{spent:,}', spent > suite.BUDGET)} instructions to fault and "
                      f"deregister, against a limit of {suite.BUDGET:,}."),
            _scaling(saved[suite.SCALING])])}
