# SPDX-License-Identifier: GPL-2.0
"""lab test"""

import argparse
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from ..builds.lab import Lab
from ..builds.patching import description
from ..support.errors import LabError
from ..support.pool import side_by_side
from ..support.progress import Step, clear_line
from ..testing.ledger import Ledger
from ..testing.results import Outcome, Result, count, fail_unexpected_skips, summary
from ..testing.suite import Check, Context, all_suites, select

HELP = "run the checks that every change needs, all checks, or the suites named"
# Checks of the default suites run side by side: a guest seldom keeps two CPUs busy.
MOST_AT_ONCE = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", metavar="SUITE", nargs="*",
                        help="a suite, some of its checks as SUITE:GLOB, `default`, or `all`, "
                             "which repeats no check that has passed on the same inputs")
    parser.add_argument("--list", action="store_true", help="describe the suites")
    parser.add_argument("--filter", metavar="GLOBS", help="a GoogleTest filter for the verbs tests")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every test")


def _list(context: Context) -> None:
    for name, suite in all_suites().items():
        description = (suite.__doc__ or "").partition("\n")[0]
        print(f"{name:<14}{'default' if suite.DEFAULT else 'named':<9}{description}")
        print(textwrap.fill(" ".join(check.name if check.default else f"({check.name})"
                                     for check in suite.checks(context)), 100,
                            initial_indent=" " * 23, subsequent_indent=" " * 23,
                            break_on_hyphens=False))


def _run_check(check: Check) -> tuple[Check, Sequence[Result], str]:
    with Step(check.name, announce=False) as step:
        try:
            results = fail_unexpected_skips(check.run())
        except LabError as error:
            results = [Result(error.cause, Outcome.FAILED, error.log)]
    return check, results or [Result("no test ran", Outcome.FAILED)], step.elapsed


def _print(check: Check, results: Sequence[Result], when: str, verbose: bool) -> None:
    clear_line()
    print(f"{check.name:<36} {summary(results)} {when}\n", end="")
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


def _chosen(context: Context, word: str) -> list[Check]:
    if word not in ("all", "default"):
        return list(select(context, word))
    return [check for name, suite in all_suites().items() if word == "all" or suite.DEFAULT
            for check in select(context, name) if word == "all" or check.default]


def run_checks(context: Context, checks: Sequence[Check], *, resume: bool,
               verbose: bool = False) -> Mapping[str, Sequence[Result]]:
    """With resume, a check that has passed on the same inputs gives the results that it had."""
    print(description(context.lab), flush=True)
    ledger = Ledger(context, checks)
    outcomes = {}
    for check in checks if resume else []:
        if recalled := ledger.recall(check):
            outcomes[check.name] = recalled
            _print(check, recalled, "earlier, on the same inputs", verbose)
    due = [check for check in checks if check.name not in outcomes]
    together = [check for check in due if all_suites()[check.suite].DEFAULT]
    alone = [check for check in due if check not in together]
    for group, workers in [(together, min(context.lab.settings.jobs, MOST_AT_ONCE)), (alone, 1)]:
        with side_by_side([partial(_run_check, check) for check in group], workers) as finished:
            for check, results, elapsed in finished:
                ledger.record(check, results)
                outcomes[check.name] = list(results)
                _print(check, results, f"in {elapsed}", verbose)
    return outcomes


def conclude(outcomes: Mapping[str, Sequence[Result]]) -> int:
    """Prints the totals, and returns the exit status."""
    failed = [name for name, results in outcomes.items() if count(results, Outcome.FAILED)]
    if failed:
        print(f"Failures in: {' '.join(failed)}")
    print(summary(result for results in outcomes.values() for result in results))
    return 1 if failed else 0


def run(lab: Lab, options: argparse.Namespace) -> int:
    context = Context(lab, environment={"GTEST_FILTER": options.filter} if options.filter else {})
    if options.list:
        _list(context)
        return 0
    asked = options.suites or ["default"]
    by_name = {check.name: check for word in asked for check in _chosen(context, word)}
    return conclude(run_checks(context, list(by_name.values()), resume="all" in asked,
                               verbose=options.verbose))
