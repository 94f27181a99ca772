# SPDX-License-Identifier: GPL-2.0
"""On the unpatched kernel the residency tests must fail, and the doctor must say why."""

from collections.abc import Iterator
from functools import partial

from ..testing import parsers
from ..testing.inputs import TOOLS_GUEST
from ..testing.results import Outcome, Result, matches, verdict
from ..testing.suite import Check, Context
from . import doctor

DEFAULT = False
ORDER = 112
INPUTS = TOOLS_GUEST

_MUST_FAIL = "Residency*"
# These need no patch, and show that the failures do not come from a broken guest.
_MUST_PASS = "Library.*"


def _run(context: Context) -> list[Result]:
    done = context.guest(["hmm-p2p-verbs-tests", f"--gtest_filter={_MUST_FAIL}:{_MUST_PASS}"])
    tests = parsers.gtest(done.output)
    residency = [test for test in tests if matches(test.name, [_MUST_FAIL])]
    return [
        verdict("the residency tests ran to the end", bool(residency) and done.status in (0, 1),
                f"exit status {done.status}\n{done.output[-2000:]}"),
        *(verdict(f"{test.name} fails", test.outcome is Outcome.FAILED,
                  f"it {test.outcome.value} without the series") for test in residency),
        *(test for test in tests if test not in residency)]


def checks(context: Context) -> Iterator[Check]:
    yield Check("residency", partial(_run, context.on("stock")))
    yield Check("doctor", partial(doctor.run_on_stock, context))
