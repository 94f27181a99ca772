# SPDX-License-Identifier: GPL-2.0
"""lab publish"""

import argparse
from collections.abc import Mapping
from pathlib import Path

from ..builds.lab import Lab
from ..support.files import File, write_files
from ..testing.suite import Context, select
from . import bench_tables, cost_tables, test
from .markdown import with_blocks

RESULTS = "results"
PAGES = ("README.md", "docs/results.md")
HELP = (f"write what the suites `figures` and `costs` measured to {RESULTS}/, and from there into "
        "the manual; they run first unless they have passed on the same inputs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--saved", action="store_true",
                        help=f"measure nothing, and take the figures from {RESULTS}/")


def pages(repository: Path) -> Mapping[str, str]:
    """What the pages should say, going by the result files."""
    results = repository / RESULTS
    blocks = {**bench_tables.blocks(results), **cost_tables.blocks(results)}
    return {name: with_blocks((repository / name).read_text(), blocks) for name in PAGES}


def run(lab: Lab, options: argparse.Namespace) -> int:
    repository, status = lab.settings.repository, 0
    if not options.saved:
        context = Context(lab)
        checks = [*select(context, "figures"), *select(context, "costs")]
        outcomes = test.run_checks(context, checks, resume=True)
        status = test.conclude(outcomes)
        # A figure that misses its limit is published like any other.
        write_files(repository / RESULTS, {
            name: File(text.encode()) for results in outcomes.values() for result in results
            for name, text in result.files.items()})
    write_files(repository, {name: File(text.encode()) for name, text in pages(repository).items()})
    return status
