# SPDX-License-Identifier: GPL-2.0
"""checkpatch, clang-format, flake8, mypy and shellcheck."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..builds.base import kernel_base
from ..builds.kernel import kernel
from ..builds.lab import Lab
from ..host.sandbox import Sandbox
from ..host.settings import SELFTESTS, TESTGPU
from ..support.errors import LabError
from ..support.files import digest, read_files
from ..support.process import capture
from ..support.progress import report
from ..testing.inputs import EVERYTHING
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context, succeeds

DEFAULT = True
ORDER = 10
INPUTS = EVERYTHING

_CHECKPATCH = ("scripts/checkpatch.pl", "--strict", "--show-types", "--no-summary", "--quiet",
               "--color=never")
# The submitter signs off. Commit ids cannot be looked up in a tree without history.
_PATCH_OPTIONS = ("--no-signoff", "--ignore=UNKNOWN_COMMIT_ID")
_UNDER_PRESSURE = "hmmlab/guest/bin/under-pressure"
_CPP_SUFFIXES = (".cpp", ".hpp", ".cu", ".cuh", ".hip")


def cpp_files(lab: Lab) -> list[str]:
    return [name for name in read_files(lab.settings.repository, "userspace")
            if name.endswith(_CPP_SUFFIXES)]


def _sandbox(lab: Lab, directory: str = "/repo") -> Sandbox:
    return lab.builder({"/repo": lab.settings.repository}, {"/mypy": lab.cache.work("mypy")},
                       directory=directory, checks=True)


def _checkpatch(lab: Lab) -> list[Result]:
    repository = lab.settings.repository
    inputs = [(f"patches/{patch.name}", patch.text, _PATCH_OPTIONS) for patch in lab.series.patches]
    inputs += [(name, file.content, ("--no-signoff", "--file"))
               for name, file in read_files(repository, TESTGPU, SELFTESTS).items()
               if name.endswith((".c", ".h", "Kconfig"))]
    results = []
    for name, content, options in inputs:
        def run(out: Path) -> None:
            with kernel(lab, "patched").source() as source:
                sandbox = lab.builder({"/repo": repository, "/src": source}, {},
                                      directory="/src", checks=True)
                status, output = capture(sandbox.command(*_CHECKPATCH, *options, f"/repo/{name}"))
            if status:
                raise LabError(name, output)

        report(name)
        try:
            key = digest(kernel_base(lab).revision, name, content, *_CHECKPATCH, *options)
            lab.cache.product("checkpatch", key, run, keep=400)
            results.append(verdict(name, True))
        except LabError as error:
            results.append(verdict(name, False, str(error)))
    return results


def _shell_scripts(repository: Path) -> list[str]:
    files = read_files(repository, ".ci", "scripts", "userspace", SELFTESTS, "kernel", "docs")
    return [name for name, file in files.items()
            if name.endswith(".sh") or re.match(rb"#!.*\b(?:ba)?sh\b", file.content)]


def checks(context: Context) -> Iterator[Check]:
    lab = context.lab

    def tool(directory: str, *command: str) -> Check:
        return Check(command[0],
                     lambda: succeeds(command[0], _sandbox(lab, directory).command(*command)))

    yield Check("checkpatch", partial(_checkpatch, lab))
    yield tool("/repo", "clang-format", "--dry-run", "--Werror", "--ferror-limit=1",
               *cpp_files(lab))
    yield tool("/repo", "flake8", "--config=scripts/setup.cfg", ".", "scripts/lab",
               "scripts/" + _UNDER_PRESSURE)
    yield tool("/repo/scripts", "mypy", "--cache-dir=/mypy", "--scripts-are-modules", "lab",
               "hmmlab", _UNDER_PRESSURE)
    yield tool("/repo", "shellcheck", *_shell_scripts(lab.settings.repository))
