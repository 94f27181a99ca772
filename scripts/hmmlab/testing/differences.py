# SPDX-License-Identifier: GPL-2.0
"""The verbs tests on a real GPU driver, less those that expect what only testgpu does."""

import tomllib
from collections.abc import Mapping, Sequence

from ..vm.machine import Machine
from . import parsers
from .results import Outcome, Result, expect_skips, matches, with_status
from .suite import Context, bash

LIST = "userspace/tests/verbs/differences.toml"
_NEED_FAULT_INJECTION = "DisruptionOfAllocations*"

_RUN = """
hmm-p2p-verbs-tests --gtest_list_tests --gtest_filter='*'
exec hmm-p2p-verbs-tests "--gtest_filter=${GTEST_FILTER:-*}-$1"
"""


def reasons(text: str, gpu: str) -> dict[str, str]:
    """By the glob of the tests to which each applies."""
    return {glob: " ".join(entry["reason"].split()) for entry in tomllib.loads(text)["difference"]
            if gpu in entry["gpus"] for glob in entry["tests"]}


def left_out(names: Sequence[str], differences: Mapping[str, str]) -> list[Result]:
    results: dict[str, Result] = {}
    for glob, reason in differences.items():
        named = [name for name in names if matches(name, [glob])]
        results |= {name: Result(name, Outcome.SKIPPED, reason, expected=True) for name in named}
        if not named:
            results[glob] = Result(glob, Outcome.FAILED, f"{LIST} names a test that is not there")
    return list(results.values())


def with_expected_skips(context: Context, results: list[Result]) -> list[Result]:
    """Of the verbs tests, on any GPU. Only the debug kernel has fault injection."""
    return results if context.variant == "debug" else expect_skips(results, _NEED_FAULT_INJECTION)


def verbs_tests(context: Context, machine: Machine) -> list[Result]:
    differences = reasons((context.lab.settings.repository / LIST).read_text(), context.gpu)
    done = context.guest(bash(_RUN, ":".join(differences)), machine, timeout_s=3600)
    results = with_status(parsers.gtest(done.output), done.status, done.output)
    listing = done.output.partition("[==========]")[0]
    return [*with_expected_skips(context, results),
            *left_out(parsers.gtest_names(listing), differences)]
