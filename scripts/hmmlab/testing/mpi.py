# SPDX-License-Identifier: GPL-2.0
"""Runs the mpirun lines of the manual in a pair of guests, with hmm-p2p-exchange as the program."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..support.errors import LabError
from ..vm.machine import MIB, Machine
from .results import Result, last_lines, verdict
from .streams import PARTS
from .suite import Context, bash

PAGE = "docs/your-program.md"
RANKS, MESSAGES = 2, 16

_RUN = 'for line; do echo "== case"; bash -c "$line" || echo "exit status $?"; done'
_RANK = re.compile(r"rank \d: (\d+) of \d+ messages intact, (\d+) of (\d+) pages on the GPU, "
                   r"(\d+) migrated")


def documented(page: str, heading: str) -> str:
    """The mpirun line under the comment that starts with these words."""
    found = re.search(rf"^# {re.escape(heading)}.*\n(mpirun (?:.*\\\n)*.*\./program)$", page, re.M)
    if not found:
        raise LabError(f"{PAGE} has no mpirun line under '# {heading}'")
    return " ".join(found[1].replace("\\\n", " ").split())


@dataclass(frozen=True)
class Case:
    name: str
    # Names the line, as for documented().
    heading: str
    api: str = "mpi"
    size: int = MIB
    # Variables that only place the ranks, or have the libraries say more.
    environment: str = ""
    # Changes the line, to show what happens without a setting.
    without: str = ""
    # The least and the most of its two buffers that each message may move to RAM.
    migrates: tuple[float, float] = (0, 0)
    says: str = ""

    def command(self, page: str) -> str:
        line = documented(page, self.heading)
        if self.without not in line:
            raise LabError(f"the line under '# {self.heading}' has no {self.without!r}")
        line = line.replace(self.without, "") if self.without else line
        program = f"hmm-p2p-exchange {self.api} {self.size}"
        return f"{self.environment} {line.replace('./program', program)}".strip()


def judge(case: Case, output: str) -> Iterator[Result]:
    ranks = [tuple(map(int, found)) for found in _RANK.findall(output)]
    log = "\n".join(found[0] for found in _RANK.finditer(output)) or last_lines(output)
    yield verdict(f"{case.name}: the bytes", [rank[0] for rank in ranks] == [MESSAGES] * RANKS
                  and "exit status" not in output, last_lines(output))
    least, most = case.migrates
    as_expected = [least * pages * MESSAGES <= migrated <= most * pages * MESSAGES
                   and (most > 0 or on_gpu == pages) for _, on_gpu, pages, migrated in ranks]
    yield verdict(f"{case.name}: the pages {'migrate' if most else 'stay'}",
                  as_expected == [True] * RANKS, log)
    if case.says:
        yield verdict(f"{case.name}: the protocol", bool(re.search(case.says, output)),
                      last_lines(output))


def adds_up(counts: Mapping[str, int], payload: int, direct: bool) -> bool:
    read, written = counts["payload_from_peer"], counts["payload_to_peer"]
    if not direct:
        return read == written == 0
    # A packet that meets a page fault at the far end is read again. The libraries' own messages
    # come from RAM, and together they are smaller than one of ours.
    return (written == payload <= read <= payload + counts["payload_resent"]
            and counts["payload_from_ram"] < MIB)


def run(context: Context, machine: Machine, cases: Sequence[Case]) -> list[Result]:
    page = (context.lab.settings.repository / PAGE).read_text()
    done = context.guest(bash(_RUN, *(case.command(page) for case in cases)), machine, parts=PARTS,
                         timeout_s=300 * len(cases))
    outputs = done.output.split("== case\n")[1:]
    if done.status or len(outputs) != len(cases):
        return [verdict("run", False, last_lines(done.output))]
    results = [result for case, output in zip(cases, outputs) for result in judge(case, output)]
    direct = machine.topology != "no-route"
    if direct and any(case.migrates != (0, 0) for case in cases):
        return results
    payload = RANKS * MESSAGES * sum(case.size for case in cases)
    return [*results, verdict("the NICs' own counts", adds_up(done.nic_counters, payload, direct),
                              f"for {payload} bytes: {done.nic_counters}")]
