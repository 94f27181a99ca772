# SPDX-License-Identifier: GPL-2.0
"""The part of docs/results.md that `lab costs` writes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ..suites import costs as suite
from ..support.errors import LabError
from ..testing.cost_file import CostFile
from ..testing.fault_costs import ROUTES, STOCK, Cost, subject

START, END = "<!-- Written by `scripts/lab costs` -->\n", "<!-- End of what it writes -->\n"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |" for row in (heading, *rows))
    return "\n".join([first, "|---|" + "--:|" * (len(heading) - 1), *others])


def _marked(text: str, missed: bool) -> str:
    return f"**{text}**" if missed else text


def _instructions(saved: CostFile) -> Iterator[list[str]]:
    for route in ROUTES:
        for case in ("4 KiB", "2 MiB, small folios", "2 MiB, huge folios"):
            costs = [saved.checks[route][case][name]
                     for name in (subject(STOCK, "ram"), suite.RAM, suite.GPU)]
            yield [f"`{route}`, {case}", *(f"{cost.fault:,}" for cost in costs),
                   *(f"{cost.deregister:,}" for cost in costs)]


def _ratios(saved: CostFile, title: str, limit: float,
            pairs: Callable[[Sequence[str]], Sequence[tuple[str, str]]]) -> str:
    def highest(subjects: Mapping[str, Cost], quantity: str) -> str:
        ratio = max(getattr(subjects[over], quantity) / getattr(subjects[under], quantity)
                    for over, under in pairs(list(subjects)))
        return _marked(f"{ratio:.2f}", ratio > limit)

    return _table([f"{title}, limit {limit:g}", *(f"`{route}`" for route in ROUTES)], (
        [case, *(" / ".join(highest(saved.checks[route][case], quantity)
                            for quantity in suite.QUANTITIES) for route in ROUTES)]
        for case in saved.checks["switch"]))


def _scaling(saved: CostFile) -> Iterator[list[str]]:
    quantities: dict[str, Callable[[Cost], int]] = {
        "Instructions of its life": lambda cost: cost.life,
        "Kernel memory in KiB": lambda cost: cost.kernel_bytes >> 10,
        "The same without `kmalloc()`'s rounding": lambda cost: suite.used_bytes(cost) >> 10}
    for folios, small, large in suite.scaling_pairs(saved.checks[suite.SCALING]):
        for name, of in quantities.items():
            yield [f"{name}, {folios}", f"{of(small):,}", f"{of(large):,}",
                   f"{of(large) / of(small):.1f}"]


def _text(saved: CostFile) -> str:
    spent = suite.budgeted(saved.checks[suite.BUDGET_ROUTE])
    return "\n\n".join([
        f"These figures are of {saved.kernel}. A figure in bold misses its limit.",
        _table(["Instructions", "Fault: stock", "RAM", "GPU", "Deregister: stock", "RAM", "GPU"],
               _instructions(saved)),
        f"On `{suite.BUDGET_ROUTE}`, the fault and the deregistration of one 2 MiB GPU folio take "
        f"{_marked(f'{spent:,}', spent > suite.BUDGET)}\ntogether. The limit is {suite.BUDGET:,}.",
        "Each cell below gives the ratios for *fault* / *repeated* / *life*. Against stock, each "
        "is the highest\nover absent and present pages, in a region that is opted in and in one "
        "that is not.",
        _ratios(saved, "GPU over RAM", suite.GPU_OVER_RAM, lambda _: [(suite.GPU, suite.RAM)]),
        _ratios(saved, "Patched over stock", suite.PATCHED_OVER_STOCK, suite.against_stock),
        _table(["A region on the GPU, on `switch`", f"{suite.SMALL} MiB", f"{suite.LARGE} MiB",
                "Ratio"], _scaling(saved))])


def with_tables(page: str, saved: CostFile) -> str:
    before, _, rest = page.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise LabError("the page has lost the comments that enclose its tables", START + END)
    return f"{before}{START}\n{_text(saved)}\n\n{END}{after}"
