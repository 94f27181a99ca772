# SPDX-License-Identifier: GPL-2.0
"""Remembers which checks have passed, and on what, so that `lab test all` repeats only the rest.

A pass stands while these are unchanged: the suite's INPUTS, its code and that of the suites that it
uses, the lab below the suites, the kernel source, the Debian tree and the choice of accelerator.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..builds.base import kernel_base
from ..host.settings import PACKAGE, REPOSITORY, SELFTESTS, TESTGPU
from ..support.files import File, digest, digest_files, read_files, write_files
from .results import Outcome, Result, count
from .suite import Check, Context, all_suites

FORMAT_VERSION = 1
_SUITES = PACKAGE / "suites"


def suite_modules(module: Path) -> set[Path]:
    """The module and the suites that it imports, directly or not."""
    imports = re.findall(r"^from \.(?:(\w+) import| import (.+))", module.read_text(), re.M)
    names = {name for one, several in imports for name in (one or several).split(", ")}
    return {module}.union(*(suite_modules(module.with_name(f"{name}.py")) for name in names))


def digest_paths(root: Path, paths: Iterable[str]) -> str:
    files: dict[str, File | None] = {}
    for path in paths:
        if (root / path).is_dir():
            files |= read_files(root, path)
        else:
            files[path] = File.read(root / path)
    return digest_files(files)


def _suite_digest(context: Context, name: str) -> str:
    lab = context.lab
    code = [*suite_modules(_SUITES / f"{name.replace('-', '_')}.py"),
            *(path for path in PACKAGE.iterdir()
              if path.is_dir() and path.name not in ("suites", "commands", "__pycache__"))]
    return digest(digest_paths(lab.settings.repository, all_suites()[name].INPUTS),
                  digest_paths(REPOSITORY, [str(path.relative_to(REPOSITORY)) for path in code]),
                  kernel_base(lab).revision, lab.sysroot.name, lab.settings.accelerator,
                  repr(context.environment))


class Ledger:
    def __init__(self, context: Context, checks: Iterable[Check]) -> None:
        self._context = context
        self._directory = context.lab.cache.work("passes")
        # What is tested has to be what is digested here.
        for directory in ("userspace", SELFTESTS, TESTGPU):
            context.lab.sources(directory)
        self._at_start = {name: _suite_digest(context, name)
                          for name in {check.suite for check in checks}}

    def _name(self, check: Check) -> str:
        return digest(str(FORMAT_VERSION), self._at_start[check.suite], check.name,
                      check.parameters)

    def recall(self, check: Check) -> list[Result] | None:
        if not (file := File.read(self._directory / self._name(check))):
            return None
        return [Result(**{**entry, "outcome": Outcome(entry["outcome"])})
                for entry in json.loads(file.content)]

    def record(self, check: Check, results: Sequence[Result]) -> None:
        """A failure strikes an earlier pass out. So does an edit while the check ran."""
        stands = (not count(results, Outcome.FAILED)
                  and _suite_digest(self._context, check.suite) == self._at_start[check.suite])
        text = json.dumps([{**vars(result), "outcome": result.outcome.value} for result in results])
        write_files(self._directory, {self._name(check): File(text.encode()) if stands else None})
