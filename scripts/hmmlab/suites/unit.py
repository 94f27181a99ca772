# SPDX-License-Identifier: GPL-2.0
"""Tests that need no guest: the lab's own, and those registered with CTest."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..builds.lab import CACHED_CC
from ..builds.userspace import Userspace
from ..support.process import capture, check
from ..support.progress import report
from ..testing import parsers
from ..testing.inputs import USERSPACE
from ..testing.results import Result, last_lines, verdict, with_status
from ..testing.suite import Check, Context

DEFAULT = True
# Its build runs while the linters, which come next, are installed.
ORDER = 5
INPUTS = (*USERSPACE, "scripts", "patches", "docs", "results", "README.md", "CONTRIBUTING.md")

# Each source stays the same while the file that it embeds changes.
_EMBED = r"""
echo '.incbin "blob"' >embed.S
echo 'asm(".incbin \"blob\"");' >embed.c
for word in earlier current; do
    echo $word >blob
    "$1" gcc -Wp,-MMD,embed.d -c -o embed.o "$2"
    grep -q $word embed.o || { echo "the object lacks the $word file"; exit 1; }
done
"""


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


def _compiler_cache(context: Context) -> list[Result]:
    results = []
    for source in ("embed.S", "embed.c"):
        status, output = capture(context.lab.builder({}, {}).script(_EMBED, CACHED_CC, source))
        results.append(verdict(f"{source} is compiled again", status == 0, output))
    return results


def checks(context: Context) -> Iterator[Check]:
    yield Check("python", partial(_python, context))
    yield Check("compiler-cache", partial(_compiler_cache, context))
    yield Check("ctest", partial(_ctest, context))
