# SPDX-License-Identifier: GPL-2.0
"""Compiles single kernel objects with W=1 and sparse, and finds the warnings that are new."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..host.cache import Stamp
from ..host.sandbox import Sandbox
from ..host.settings import PACKAGE
from ..support.errors import LabError
from ..support.files import File, FileSet, digest, digest_files
from ..support.process import check, run_step
from . import kconfig
from .archive import fetch
from .base import kernel_base
from .kbuild import MAKE, interruptible
from .lab import Lab
from .tree import changed_tree

_SPARSE_SUITE = "forky"
_DIRECTORIES = ("drivers", "fs", "kernel", "lib", "mm", "net")
_ENABLED = "enabled-objects"
_DIAGNOSTIC = re.compile(r"\b(?:warning|error):", re.IGNORECASE)
_POSITION = re.compile(r":\d+(?::\d+)?")


@dataclass(frozen=True)
class Target:
    name: str
    options: kconfig.Options
    # The options that must come out as asked. Others may depend on one that is off here.
    required: Sequence[str]
    make_arguments: Sequence[str] = ()
    sparse: bool = False


@dataclass(frozen=True)
class Compiled:
    sources: list[str]
    diagnostics: list[str]


def _sparse(lab: Lab) -> Path:
    """From Debian's next release: kbuild refuses a sparse that lacks __typeof_unqual__."""
    unpack = "tar -x --no-same-owner --strip-components=3 -C /out ./usr/bin/sparse"
    return lab.cache.product("sparse", _SPARSE_SUITE,
                             lambda out: fetch(lab, "sparse", _SPARSE_SUITE, unpack, out))


def new_diagnostics(after: Iterable[str], before: Iterable[str]) -> list[str]:
    """Line numbers are ignored, since a patch moves the old warnings about."""
    known = Counter(_POSITION.sub("", line) for line in before)
    new = []
    for line in after:
        known[_POSITION.sub("", line)] -= 1
        if known[_POSITION.sub("", line)] < 0:
            new.append(line)
    return new


def affected_sources(paths: Sequence[str], tree: FileSet) -> list[str]:
    """The C files among paths, and for a header that none of them includes, one that does."""
    candidates = {name: file.content for name, file in sorted(tree.items())
                  if file and name.endswith(".c") and not name.startswith("tools/")}
    sources = set(paths) & set(candidates)
    for header in (Path(path).name for path in paths if path.endswith(".h")):
        include = re.compile(rb'#include [<"](?:.*/)?%b[>"]' % re.escape(header.encode()))
        users = [name for name, content in candidates.items() if include.search(content)]
        if sources.isdisjoint(users):
            sources.update(users[-1:])
    return sorted(sources)


@dataclass(frozen=True)
class Compiler:
    lab: Lab
    target: Target

    def new_warnings(self, changes: FileSet, sources: Sequence[str]) -> Compiled:
        """Compiles those of the sources that the target enables. An error raises LabError."""
        after = self._compile(changes, sources)
        if not after.diagnostics:
            return after
        base = kernel_base(self.lab).path
        before = self._compile({}, [name for name in after.sources if File.read(base / name)])
        return Compiled(after.sources, new_diagnostics(after.diagnostics, before.diagnostics))

    def _compile(self, changes: FileSet, sources: Sequence[str]) -> Compiled:
        def build(out: Path) -> None:
            with self._configured(changes) as (sandbox, objects):
                compiled = self._make(sandbox, objects, sources)
            (out / "result.json").write_text(json.dumps(vars(compiled)))

        key = digest(self.lab.checks_sysroot.name, kernel_base(self.lab).revision,
                     repr(self.target), digest_files(changes), *sources)
        product = self.lab.cache.product("compile-check", key, build, keep=400)
        return Compiled(**json.loads((product / "result.json").read_text()))

    @property
    def _make_command(self) -> list[str]:
        return [*MAKE, "HOSTCC=ccache gcc", "W=1", "CHECK=/sparse/sparse",
                *self.target.make_arguments]

    @contextmanager
    def _configured(self, changes: FileSet) -> Iterator[tuple[Sandbox, Path]]:
        base, target = kernel_base(self.lab), self.target
        objects = self.lab.cache.work(f"{base.name}/check-{target.name}")
        with changed_tree(self.lab, "check", changes) as source, interruptible(objects):
            sandbox = self.lab.builder(
                {"/src": source, "/objects.mk": PACKAGE / "builds/objects.mk",
                 **({"/sparse": _sparse(self.lab)} if target.sparse else {})},
                {"/build": objects}, checks=True)
            stamp = Stamp(objects / ".configured")
            key = digest(base.revision, repr(target), *_DIRECTORIES, digest_files(
                {name: file for name, file in changes.items()
                 if Path(name).name.startswith(("Kconfig", "Makefile", "Kbuild"))}))
            if stamp.read() != key:
                with stamp.updating(key):
                    self._configure(sandbox, objects)
            yield sandbox, objects

    def _configure(self, sandbox: Sandbox, objects: Path) -> None:
        (objects / "requested.config").write_text(kconfig.render(self.target.options))
        check(sandbox.script('"$@" allnoconfig && "$@" syncconfig', *self._make_command,
                             "KCONFIG_ALLCONFIG=/build/requested.config"),
              f"could not configure {self.target.name}")
        required = {name: self.target.options[name] for name in self.target.required}
        if lost := kconfig.lost(required, kconfig.parse((objects / ".config").read_text())):
            raise LabError(f"{self.target.name} does not accept {', '.join(lost)} as requested")
        (objects / _ENABLED).write_text(check(
            sandbox.script('for obj; do make -s -f /objects.mk obj="$obj"; done', *_DIRECTORIES),
            "could not list the enabled objects"))

    def _make(self, sandbox: Sandbox, objects: Path, sources: Sequence[str]) -> Compiled:
        listing = (objects / _ENABLED).read_text()
        # kbuild knows some objects only by a path through "..".
        enabled = {os.path.normpath(line)[:-1] + "c": line for line in listing.splitlines()}
        goals = {name: enabled[name] for name in sources if name in enabled}
        if not goals:
            return Compiled([], [])
        for goal in goals.values():
            (objects / os.path.normpath(goal)).unlink(missing_ok=True)
        log = self.lab.cache.log(f"check-{self.target.name}")
        run_step(f"compiling for {self.target.name}", sandbox.command(
            *self._make_command, self.lab.jobs, "--output-sync", f"C={int(self.target.sparse)}",
            *goals.values()), log, announce=False)
        output = log.read_text(errors="replace")
        if self.target.sparse and output.count("  CHECK ") < len(goals):
            raise LabError("kbuild did not run sparse on every object", output)
        return Compiled(list(goals), sorted(filter(_DIAGNOSTIC.search, output.splitlines())))
