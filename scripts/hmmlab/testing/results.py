# SPDX-License-Identifier: GPL-2.0
"""Test results, and the rules that turn one outcome into another."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from fnmatch import fnmatchcase


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    name: str
    outcome: Outcome
    # A failure's log, or a skip's reason.
    detail: str = ""
    # A skip fails unless a suite has said that it expects it.
    expected: bool = False
    # The test failed because it ran out of time, or never ended.
    unfinished: bool = False
    # What was measured, as the text of files in results/ that `lab publish` writes.
    files: Mapping[str, str] = field(default_factory=dict)


def verdict(name: str, passed: bool, log: str = "") -> Result:
    return Result(name, Outcome.PASSED) if passed else Result(name, Outcome.FAILED, log)


def matches(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)


def expect_skips(results: Iterable[Result], *patterns: str) -> list[Result]:
    """The patterns are globs on a skipped test's name."""
    return [replace(result, expected=True) if matches(result.name, patterns) else result
            for result in results]


def fail_unexpected_skips(results: Iterable[Result]) -> list[Result]:
    return [Result(result.name, Outcome.FAILED, f"unexpected skip: {result.detail}")
            if result.outcome is Outcome.SKIPPED and not result.expected else result
            for result in results]


def with_status(results: Sequence[Result], status: int, output: str) -> list[Result]:
    """Adds a failure if the program failed without naming a test, or ran none."""
    if count(results, Outcome.FAILED) or (results and not status):
        return list(results)
    what = f"exit status {status}" if status else "no test ran"
    return [*results, Result(what, Outcome.FAILED, last_lines(output))]


def at_least(results: Sequence[Result], passes: int) -> list[Result]:
    passed = count(results, Outcome.PASSED)
    if passed >= passes or count(results, Outcome.FAILED):
        return list(results)
    return [*results, Result(f"{passes} passes", Outcome.FAILED, f"only {passed} tests passed")]


def count(results: Iterable[Result], outcome: Outcome) -> int:
    return sum(result.outcome is outcome for result in results)


def summary(results: Iterable[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome)


def last_lines(text: str, lines: int = 40) -> str:
    return "\n".join(text.splitlines()[-lines:])
