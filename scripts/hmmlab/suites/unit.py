# SPDX-License-Identifier: GPL-2.0
"""Tests that need no guest: the lab's own, and those registered with CTest."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..builds.userspace import Userspace
from ..support.process import capture, check
from ..support.progress import report
from ..testing import parsers
from ..testing.results import Result, last_lines, verdict, with_status
from ..testing.suite import Check, Context

DEFAULT = True
ORDER = 20


def _python(context: Context) -> list[Result]:
    status, output = capture([sys.executable, "-m", "unittest", "discover", "--verbose", "-t", ".",
                              "-s", "tests"], cwd=context.lab.settings.repository / "scripts")
    return with_status(parsers.unittest(output), status, output)


def _ctest(context: Context) -> list[Result]:
    installed = Userspace(context.lab).sandbox()
    # CTest writes logs beside the tests.
    with context.lab.cache.scratch() as scratch:
        check(["cp", "-a", installed.readable["/build"], scratch], "could not copy the build")
        sandbox = replace(installed, writable={"/build": scratch / "build"}, directory="/build")
        listing = check(sandbox.command("ctest", "--show-only=json-v1"), "ctest failed")
        results = []
        for number, test in enumerate(json.loads(listing)["tests"], 1):
            report(test["name"])
            status, output = capture(sandbox.command(
                "ctest", "--verbose", "--timeout", "1200",
                "--tests-information", f"{number},{number}"))
            plain = "\n".join(line.removeprefix(f"{number}: ") for line in output.splitlines())
            cases = parsers.gtest(plain) or [verdict("run", status == 0, last_lines(plain))]
            results += [replace(case, name=f"{test['name']} {case.name}")
                        for case in with_status(cases, status, plain)]
    return results


def checks(context: Context) -> Iterator[Check]:
    yield Check("python", partial(_python, context))
    yield Check("ctest", partial(_ctest, context))
