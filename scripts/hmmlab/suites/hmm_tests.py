# SPDX-License-Identifier: GPL-2.0
"""The kernel's own hmm-tests, which must lose no pass to the series."""

from collections.abc import Iterator
from functools import partial

from ..builds import selftests
from ..testing import parsers
from ..testing.inputs import KERNEL
from ..testing.results import Result, at_least, expect_skips, with_status
from ..testing.suite import Check, Context, bash

DEFAULT = True
ORDER = 50
INPUTS = KERNEL
PASSES = 38
# The guest has no coherent device and no gup_test driver.
_SKIPS = ("*device_coherent*", "*.hmm_gup_test")


def run(context: Context) -> list[Result]:
    done = context.guest(bash("modprobe test_hmm; exec /opt/hmm-tests/hmm-tests"),
                         parts=frozenset(), timeout_s=1800,
                         directories={"/opt/hmm-tests": selftests.hmm_tests(context.kernel)})
    results = with_status(parsers.ktap(done.output), done.status, done.output)
    return at_least(expect_skips(results, *_SKIPS), PASSES)


def checks(context: Context) -> Iterator[Check]:
    yield Check("all", partial(run, context))
