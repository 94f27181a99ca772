# SPDX-License-Identifier: GPL-2.0
"""lab test"""

import argparse
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import partial

from ..builds.base import kernel_base
from ..builds.lab import Lab
from ..support.errors import LabError
from ..support.pool import side_by_side
from ..support.progress import Step, clear_line
from ..testing.results import Outcome, Result, count, fail_unexpected_skips, summary
from ..testing.suite import Check, Context, all_suites, select

HELP = "run the default suites, or those named"
# Checks of the default suites run side by side: a guest seldom keeps two CPUs busy.
MOST_AT_ONCE = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", metavar="SUITE", nargs="*",
                        help="a suite, some of its checks as SUITE:GLOB, or `default`")
    parser.add_argument("--list", action="store_true", help="describe the suites")
    parser.add_argument("--filter", metavar="GLOBS", help="a GoogleTest filter for the verbs tests")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every test")


def _list(context: Context) -> None:
    for name, suite in all_suites().items():
        description = (suite.__doc__ or "").partition("\n")[0]
        print(f"{name:<12}{'default' if suite.DEFAULT else 'named':<9}{description}")
        print(textwrap.fill(" ".join(check.name for check in suite.checks(context)), 100,
                            initial_indent=" " * 21, subsequent_indent=" " * 21,
                            break_on_hyphens=False))


def _run_check(check: Check) -> tuple[Check, Sequence[Result], str]:
    with Step(check.name, announce=False) as step:
        try:
            results = fail_unexpected_skips(check.run())
        except LabError as error:
            results = [Result(error.cause, Outcome.FAILED, error.log)]
    return check, results or [Result("no test ran", Outcome.FAILED)], step.elapsed


def _print(check: Check, results: Sequence[Result], elapsed: str, verbose: bool) -> None:
    clear_line()
    print(f"{check.name:<36} {summary(results)} in {elapsed}\n", end="")
    for result in results:
        if verbose or result.outcome is Outcome.FAILED:
            print(f"  {result.outcome.name} {result.name}")
        if result.detail and (verbose or result.outcome is Outcome.FAILED):
            print(textwrap.indent(result.detail.strip("\n"), "    "))
    reasons = Counter(result.detail.rpartition("\n")[2] for result in results
                      if result.outcome is Outcome.SKIPPED and not verbose)
    for reason, times in reasons.items():
        print(f"  {times} skipped: {reason}")
    print(end="", flush=True)


def run(lab: Lab, options: argparse.Namespace) -> int:
    context = Context(lab, environment={"GTEST_FILTER": options.filter} if options.filter else {})
    if options.list:
        _list(context)
        return 0
    default = [name for name, suite in all_suites().items() if suite.DEFAULT]
    selectors = [selector for asked in options.suites or ["default"]
                 for selector in (default if asked == "default" else [asked])]
    checks = {check.name: check for selector in selectors for check in select(context, selector)}
    print(f"Linux {kernel_base(lab).version} with {len(lab.series.patches)} patches", flush=True)
    together = [check for check in checks.values() if check.name.partition(":")[0] in default]
    alone = [check for check in checks.values() if check not in together]
    everything: list[Result] = []
    failed = []
    for group, workers in [(together, min(lab.settings.jobs, MOST_AT_ONCE)), (alone, 1)]:
        with side_by_side([partial(_run_check, check) for check in group], workers) as finished:
            for check, results, elapsed in finished:
                _print(check, results, elapsed, options.verbose)
                everything += results
                if count(results, Outcome.FAILED):
                    failed.append(check.name)
    if failed:
        print(f"Failures in: {' '.join(failed)}")
    print(summary(everything))
    return 1 if failed else 0
