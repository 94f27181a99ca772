# SPDX-License-Identifier: GPL-2.0
"""All of rdma-core's tests on the NIC model, against a list of expected results."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ..host.sysroot import RDMA_CORE_TESTS
from ..support.errors import LabError
from ..testing import parsers
from ..testing.inputs import NIC_GUEST
from ..testing.results import Outcome, Result, at_least, expect_skips, with_status
from ..testing.suite import Check, Context, bash
from ..vm.machine import CONNECTX_7, Machine

DEFAULT = False
ORDER = 130
INPUTS = NIC_GUEST
EXPECTED = "userspace/nic/tests/rdma-core-results.txt"

# Some tests pick their parameters at random. Garbage is collected only between tests: closing an
# object changes errno, by which a test tells a missing feature from a failure.
_RUN = """
echo 32 >/proc/sys/vm/nr_hugepages
exec python3 -W ignore -c '
import gc, random, runpy, sys, unittest
random.seed(0)
gc.disable()
run = unittest.TestCase.run
unittest.TestCase.run = lambda *arguments: (gc.collect(1), run(*arguments))[1]
sys.path[0] = sys.argv.pop(1)
runpy.run_path(sys.path[0] + "/run_tests.py", run_name="__main__")' "$1" --dev mlx5_0 --verbose \\
    "${@:2}"
"""


def parse_expected(text: str) -> dict[str, tuple[Outcome, str]]:
    """Each line is OUTCOME NAME [REASON]."""
    expected = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            outcome, name, *reason = line.split(maxsplit=2)
            expected[name] = (Outcome(outcome), "".join(reason))
        except ValueError:
            raise LabError(f"{EXPECTED}:{number}: expected OUTCOME NAME [REASON]") from None
    return expected


def compare(results: Sequence[Result], expected: Mapping[str, tuple[Outcome, str]]) -> list[Result]:
    """A failure that the list expects counts as a skip. A test that it lacks has to pass."""
    judged = []
    for result in results:
        name = result.name.removeprefix("tests.")
        outcome, reason = expected.get(name, (Outcome.PASSED, ""))
        if result.outcome is not outcome:
            judged.append(Result(name, Outcome.FAILED, f"{result.detail}\n{result.outcome.value}, "
                                                       f"but {EXPECTED} says {outcome.value}"))
        elif outcome is Outcome.PASSED:
            judged.append(Result(name, outcome))
        else:
            judged.append(Result(name, Outcome.SKIPPED, reason, expected=True))
    missing = expected.keys() - {result.name for result in judged}
    return judged + [Result(name, Outcome.FAILED, "did not run") for name in sorted(missing)]


def _run(context: Context) -> list[Result]:
    expected = parse_expected((context.lab.settings.repository / EXPECTED).read_text())
    done = context.guest(bash(_RUN, RDMA_CORE_TESTS), Machine(rdma_cm=True), timeout_s=3600,
                         parts=frozenset({"model"}))
    return compare(parsers.unittest(done.output), expected)


def _devx_with_odp(context: Context) -> list[Result]:
    done = context.guest(bash(_RUN, RDMA_CORE_TESTS, "test_mlx5_devx"), Machine(nic=CONNECTX_7),
                         parts=frozenset({"model"}))
    results = with_status(parsers.unittest(done.output), done.status, done.output)
    return at_least(expect_skips(results, "*_doorbell_less_*"), 2)


def checks(context: Context) -> Iterator[Check]:
    yield Check("all", partial(_run, context))
    yield Check(f"devx+{CONNECTX_7}", partial(_devx_with_odp, context))
