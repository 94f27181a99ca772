# SPDX-License-Identifier: GPL-2.0
"""Reads the output of test programs. A test that starts and never ends has failed."""

import re

from .results import Outcome, Result, last_lines

_HARNESS_TIMEOUT = "Test terminated by timeout"
_LIBRARY_TIMEOUT = "no completion within"


def ktap(output: str) -> list[Result]:
    results = []
    planned = 0
    log: list[str] = []
    for line in output.splitlines():
        if plan := re.fullmatch(r"1\.\.(\d+)(?: # SKIP *(.*))?", line):
            planned += int(plan[1])
            if plan[2] is not None:
                planned += 1
                results.append(Result("whole program", Outcome.SKIPPED, plan[2]))
        elif test := re.fullmatch(r"(not )?ok \d+ *([^#]*?) *(?:# *(\w+) *(.*))?", line):
            if test[1] or test[3] == "XPASS":
                results.append(Result(test[2], Outcome.FAILED, last_lines("\n".join(log)),
                                      unfinished=any(_HARNESS_TIMEOUT in said for said in log)))
            elif test[3] == "SKIP":
                results.append(Result(test[2], Outcome.SKIPPED, test[4]))
            else:
                results.append(Result(test[2], Outcome.PASSED))
            log = []
        else:
            log.append(line)
    if len(results) != planned:
        results.append(Result("plan", Outcome.FAILED, f"{len(results)} of {planned} tests reported"
                                                      f"\n{last_lines(output)}"))
    return results


_GTEST_OUTCOMES = {"OK": Outcome.PASSED, "FAILED": Outcome.FAILED, "SKIPPED": Outcome.SKIPPED}


def gtest(output: str) -> list[Result]:
    results = []
    for section in output.split("[ RUN      ] ")[1:]:
        name, _, rest = section.partition("\n")
        end = re.search(rf"\[ +(OK|FAILED|SKIPPED) +\] {re.escape(name)}[ ,\n]", rest)
        if not end:
            results.append(Result(name, Outcome.FAILED, f"{last_lines(rest)}\ndid not finish",
                                  unfinished=True))
            continue
        log = re.sub(r"^.*: Skipped\n", "", rest[:end.start()], flags=re.MULTILINE)
        results.append(Result(name, _GTEST_OUTCOMES[end[1]], last_lines(log.strip()),
                              unfinished=_LIBRARY_TIMEOUT in log))
    return results


def gtest_names(output: str) -> list[str]:
    """The output of --gtest_list_tests."""
    return [suite + name
            for suite, body in re.findall(r"^(\S+\.)(?: .*)?\n((?:  .*\n)+)", output, re.MULTILINE)
            for name in re.findall(r"^  (\S+)", body, re.MULTILINE)]


def unittest(output: str) -> list[Result]:
    """The output of `python3 -m unittest --verbose`."""
    listing, *reports = output.split("\n" + "=" * 70 + "\n")
    starts = list(re.finditer(r"^\w+ \(([\w.]+)\)", listing, re.MULTILINE))
    results = []
    for start, end in zip(starts, [*(later.start() for later in starts[1:]), len(listing)]):
        name, section = start[1], listing[start.end():end]
        logs = [report for report in reports if f"({name})" in report.partition("\n")[0]]
        if not logs and (skip := re.search(r"(?:^| )skipped ['\"](.*)['\"]$", section, re.M)):
            results.append(Result(name, Outcome.SKIPPED, skip[1]))
        elif not logs and re.search(r"(?:^|\.\.\. )(?:ok|expected failure)$", section, re.M):
            results.append(Result(name, Outcome.PASSED))
        else:
            results.append(Result(name, Outcome.FAILED, last_lines("\n".join(logs) or section)))
    return results
