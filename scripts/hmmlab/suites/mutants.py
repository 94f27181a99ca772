# SPDX-License-Identifier: GPL-2.0
"""Breaks the series in each of the ways in scripts/mutants.toml; a suite must notice."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..builds import mutation
from ..builds.mutation import Mutant
from ..support.errors import LabError
from ..testing.results import Outcome, Result
from ..testing.suite import Check, Context, select
from ..vm.boot import GuestFailure

DEFAULT = False
ORDER = 200


def _first_failure(context: Context, selector: str) -> Result | None:
    """A build that fails is an error, and so never counts as a catch."""
    for check in select(context, selector):
        try:
            results = check.run()
        except GuestFailure as failure:
            return Result(f"{check.name}: {failure.cause}", Outcome.FAILED, failure.log)
        for result in results:
            if result.outcome is Outcome.FAILED:
                return replace(result, name=f"{check.name} {result.name}")
    return None


def _hunt(context: Context, mutant: Mutant, sound: set[tuple[str, str]]) -> list[Result]:
    mutant.kernel(context.kernel)
    if mutant.filter:
        context = replace(context, environment={"GTEST_FILTER": mutant.filter})
    if (mutant.caught_by, mutant.filter) not in sound:
        if failure := _first_failure(context, mutant.caught_by):
            raise LabError(f"{failure.name} fails without the mutant too", failure.detail)
        sound.add((mutant.caught_by, mutant.filter))
    if failure := _first_failure(replace(context, mutant=mutant.kernel), mutant.caught_by):
        return [Result(f"caught by {failure.name}", Outcome.PASSED)]
    return [Result(f"survived {mutant.caught_by}", Outcome.FAILED)]


def checks(context: Context) -> Iterator[Check]:
    sound: set[tuple[str, str]] = set()
    for mutant in mutation.load(context.lab.settings.repository / "scripts/mutants.toml"):
        yield Check(mutant.name, partial(_hunt, context, mutant, sound))
