# SPDX-License-Identifier: GPL-2.0
"""lab test"""

import argparse
import textwrap
from collections import Counter
from collections.abc import Sequence

from ..base import kernel_base
from ..errors import LabError
from ..lab import Lab
from ..progress import Step
from ..results import Outcome, Result, count, fail_unexpected_skips, summary
from ..testing import Check, Context, all_suites, select

HELP = "run the default suites, or those named"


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


def _print(check: Check, results: Sequence[Result], elapsed: str, verbose: bool) -> None:
    print(f"{check.name:<36} {summary(results)} in {elapsed}")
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
    everything: list[Result] = []
    failed = []
    for check in checks.values():
        with Step(check.name, announce=False) as step:
            try:
                results = fail_unexpected_skips(check.run())
            except LabError as error:
                results = [Result(error.cause, Outcome.FAILED, error.log)]
        results = results or [Result("no test ran", Outcome.FAILED)]
        _print(check, results, step.elapsed, options.verbose)
        everything += results
        if count(results, Outcome.FAILED):
            failed.append(check.name)
    if failed:
        print(f"Failures in: {' '.join(failed)}")
    print(summary(everything))
    return 1 if failed else 0
