# SPDX-License-Identifier: GPL-2.0
"""The CMake project in userspace/."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..host.cache import Stamp
from ..host.sandbox import Sandbox
from ..support.files import FileSet, digest, digest_files, fresh_directory, mirror_files
from ..support.process import run_step
from .base import kernel_base
from .kernel import testgpu_interface
from .lab import Lab

CONFIGURE = ("cmake", "-S", "/repo/userspace", "-B", "/build", "-G", "Ninja",
             "-DHMM_P2P_KERNEL_SOURCE=/src")
_CCACHE = ("-DCMAKE_C_COMPILER_LAUNCHER=ccache", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
PARTS = ("model", "tools", "tests")


def cmake_options(parts: frozenset[str]) -> list[str]:
    """Any name beyond PARTS turns that option on as well."""
    return [f"-DHMM_P2P_{part.upper()}={'ON' if part in parts else 'OFF'}"
            for part in sorted(parts.union(PARTS))]


def source_files(lab: Lab) -> FileSet:
    return {**lab.sources("userspace"), **testgpu_interface(lab)}


@dataclass(frozen=True)
class Userspace:
    """A build of some of PARTS, from a copy of the sources that every checkout shares."""

    lab: Lab
    parts: frozenset[str] = frozenset(PARTS)

    @property
    def name(self) -> str:
        return "-".join(["userspace", *sorted(self.parts)])

    @cached_property
    def _sources(self) -> FileSet:
        return source_files(self.lab)

    def installed(self) -> Path:
        """The build directory without its intermediate files, and the sources beside it."""
        key = digest(self.lab.sysroot.name, kernel_base(self.lab).revision,
                     digest_files(self._sources))
        return self.lab.cache.product(self.name, key, self._install)

    def sandbox(self) -> Sandbox:
        """Runs the installed programs on the host, at the paths that they were built for."""
        installed = self.installed()
        return Sandbox(self.lab.sysroot, {"/repo": installed / "repo",
                                          "/build": installed / "build"})

    def _install(self, out: Path) -> None:
        base = kernel_base(self.lab)
        work = self.lab.cache.work(f"{base.name}/{self.name}")
        mirror_files(work / "repo", self._sources)
        log = self.lab.cache.log(self.name)
        title = f"userspace ({', '.join(sorted(self.parts))})"
        with base.held(self.lab) as source:
            sandbox = self.lab.builder({"/src": source, "/repo": work / "repo"},
                                       {"/build": work / "build"})
            stamp = Stamp(work / "configured")
            if stamp.read() != self.lab.sysroot.name:
                with stamp.updating(self.lab.sysroot.name):
                    fresh_directory(work / "build")
                    run_step(f"configuring {title}",
                             sandbox.command(*CONFIGURE, *_CCACHE, *cmake_options(self.parts)), log)
            run_step(f"building {title}",
                     sandbox.command("ninja", "-C", "/build", self.lab.jobs), log)
        for name in ("repo", "build"):
            shutil.copytree(work / name, out / name, symlinks=True,
                            ignore=shutil.ignore_patterns("CMakeFiles", "*.a", "*.ninja"))
