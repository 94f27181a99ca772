# SPDX-License-Identifier: GPL-2.0
"""lab costs"""

import argparse

from ..builds.lab import Lab
from ..builds.patching import description
from ..suites import costs as suite
from ..support.progress import Step
from ..testing.cost_file import CostFile
from ..testing.fault_costs import ROUTES
from ..testing.results import Outcome, count, summary
from ..testing.suite import Context
from .cost_tables import with_tables

FIGURES, PAGE = "results/costs.json", "docs/results.md"
HELP = f"run the costs suite, and publish its figures in {FIGURES} and {PAGE}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--saved", action="store_true",
                        help=f"measure nothing, and take the figures from {FIGURES}")


def _measure(lab: Lab) -> CostFile:
    checks = {}
    for check in (*ROUTES, suite.SCALING):
        with Step(f"measuring {check}"):
            checks[check] = suite.take(Context(lab), check)
    return CostFile(description(lab), checks)


def run(lab: Lab, options: argparse.Namespace) -> int:
    figures, page = (lab.settings.repository / name for name in (FIGURES, PAGE))
    if not options.saved:
        _measure(lab).save(figures)
    saved = CostFile.load(figures, (*ROUTES, suite.SCALING))
    page.write_text(with_tables(page.read_text(), saved))
    results = []
    for check, costs in saved.checks.items():
        for result in suite.judge(check, costs):
            results.append(result)
            if result.outcome is Outcome.FAILED:
                print(f"FAILED {check}: {result.name}; {result.detail}")
    print(summary(results))
    return 1 if count(results, Outcome.FAILED) else 0
