# SPDX-License-Identifier: GPL-2.0
"""Breaks the series in each of the ways in scripts/mutants.toml; the test named must notice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..builds import mutation
from ..builds.mutation import Mutant
from ..support.errors import LabError
from ..testing.inputs import KSELFTESTS, TOOLS_GUEST
from ..testing.results import Outcome, Result, last_lines, matches
from ..testing.suite import Check, Context, select
from ..vm.boot import GuestFailure

DEFAULT = False
ORDER = 200
INPUTS = (*KSELFTESTS, *TOOLS_GUEST, "scripts/hmmlab/suites")


def failures(checks: Iterable[Check]) -> Iterator[Result]:
    """A build that fails is an error, and so never counts as a catch."""
    for check in checks:
        try:
            yield from (result for result in check.run() if result.outcome is Outcome.FAILED)
        except GuestFailure as failure:
            yield Result(failure.cause, Outcome.FAILED, failure.log,
                         unfinished=not failure.is_finding)


def judge(mutant: Mutant, seen: Iterable[Result]) -> Result:
    others = []
    for failure in seen:
        if (not failure.unfinished and matches(failure.name, [mutant.test or "*"])
                and mutant.message in f"{failure.name}\n{failure.detail}"):
            return Result(f"caught by {failure.name}", Outcome.PASSED, failure.detail)
        others.append(f"{failure.name}\n{last_lines(failure.detail, 12)}")
    return Result(f"{'not caught as named in' if others else 'survived'} {mutant.caught_by}",
                  Outcome.FAILED, "\n".join(others))


def _hunt(context: Context, mutant: Mutant, sound: set[tuple[str, str]]) -> list[Result]:
    mutant.kernel(context.kernel)
    lab = mutant.lab(context.lab)
    if mutant.filter:
        context = replace(context, environment={"GTEST_FILTER": mutant.filter})
    if (mutant.caught_by, mutant.filter) not in sound:
        for failure in failures(select(context, mutant.caught_by)):
            raise LabError(f"{failure.name} fails without the mutant too", failure.detail)
        sound.add((mutant.caught_by, mutant.filter))
    mutated = replace(context, lab=lab, mutant=mutant.kernel)
    return [judge(mutant, failures(select(mutated, mutant.caught_by)))]


def checks(context: Context) -> Iterator[Check]:
    sound: set[tuple[str, str]] = set()
    for mutant in mutation.load(context.lab.settings.repository / "scripts/mutants.toml"):
        yield Check(mutant.name, partial(_hunt, context, mutant, sound), parameters=repr(mutant))
