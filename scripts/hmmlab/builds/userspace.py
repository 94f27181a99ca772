# SPDX-License-Identifier: GPL-2.0
"""The CMake project in userspace/."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..host.cache import Stamp
from ..host.sandbox import Sandbox
from ..support.files import File, digest, digest_files, fresh_directory, mirror_files
from ..support.process import check, run_step
from .base import kernel_base
from .kernel import testgpu_interface
from .lab import QUICK_GCC, Lab

CONFIGURE = ("cmake", "-S", "/repo/userspace", "-B", "/build", "-G", "Ninja",
             "-DHMM_P2P_KERNEL_SOURCE=/src", "-DHMM_P2P_TESTS=ON")
# A unity build parses and instantiates the heavy headers once for each target.
_QUICKLY = ("-DCMAKE_C_COMPILER_LAUNCHER=ccache", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
            "-DCMAKE_UNITY_BUILD=ON", f"-DCMAKE_CXX_FLAGS={QUICK_GCC}")
_PROGRAMS = {"model": "mlx5-model", "gpu-model": "amdgpu-model", "tools": "hmm-p2p"}
# What a guest has whatever its GPU.
PARTS = ("model", "tools", "tests")
_TEST_PROGRAMS = "test-programs"


def source_files(lab: Lab) -> dict[str, File]:
    return {**lab.sources("userspace"), **testgpu_interface(lab)}


@dataclass(frozen=True)
class Userspace:
    """A build of some parts, from a copy of the sources that every checkout shares."""

    lab: Lab
    parts: frozenset[str] = frozenset(PARTS)
    # The models alone, with sanitizers and their fuzzers.
    sanitized: bool = False

    @property
    def _directory(self) -> str:
        """Builds of different parts share their objects."""
        return "userspace-sanitized" if self.sanitized else "userspace"

    @property
    def _name(self) -> str:
        return "-".join([self._directory, *sorted(self.parts)])

    @property
    def _configure(self) -> tuple[str, ...]:
        return (*CONFIGURE, *_QUICKLY,
                *(("-DHMM_P2P_TOOLS=OFF", "-DHMM_P2P_MODEL_FUZZER=ON") if self.sanitized else ()))

    @property
    def _key(self) -> str:
        return digest(self.lab.sysroot.name, kernel_base(self.lab).revision,
                      digest_files(source_files(self.lab)), *self._configure)

    @property
    def is_built(self) -> bool:
        return self.lab.cache.has_product(self._name, self._key)

    def installed(self) -> Path:
        """The build directory without its intermediate files, the sources, and the library."""
        return self.lab.cache.product(self._name, self._key, self._install)

    def test_programs(self) -> list[str]:
        """The names of the programs that the part `tests` gives, whether or not it is built."""
        return (self.installed() / _TEST_PROGRAMS).read_text().split()

    def sandbox(self) -> Sandbox:
        """Runs the installed programs on the host, at the paths that they were built for."""
        installed = self.installed()
        return Sandbox(self.lab.sysroot, {"/repo": installed / "repo",
                                          "/build": installed / "build"})

    @contextmanager
    def _configured(self, out: Path) -> Iterator[tuple[Sandbox, Path]]:
        lab, base = self.lab, kernel_base(self.lab)
        work = lab.cache.work(f"{base.name}/{self._directory}")
        with lab.cache.lock(f"{base.name}-{self._directory}"), base.held(lab) as source:
            mirror_files(work / "repo", source_files(lab))
            sandbox = lab.builder({"/src": source, "/repo": work / "repo"},
                                  {"/build": work / "build", "/out": out})
            stamp, wanted = Stamp(work / "configured"), digest(lab.sysroot.name, *self._configure)
            if stamp.read() != wanted:
                with stamp.updating(wanted):
                    fresh_directory(work / "build")
                    run_step("configuring user space", sandbox.command(*self._configure),
                             lab.cache.log(self._name))
            yield sandbox, work

    def _install(self, out: Path) -> None:
        programs = {_PROGRAMS[part] for part in self.parts - {"tests"}}
        (out / "local").mkdir()
        with self._configured(out) as (sandbox, work):
            run_step(f"building user space ({', '.join(sorted(self.parts))})",
                     sandbox.command("ninja", "-C", "/build", self.lab.jobs,
                                     *(["all"] if "tests" in self.parts else sorted(programs))),
                     self.lab.cache.log(self._name))
            if "tools" in self.parts:
                check(sandbox.command("cmake", "--install", "/build", "--component", "library",
                                      "--prefix", "/out/local"), "could not install the library")
            targets = check(sandbox.command("ninja", "-C", "/build", "-t", "targets", "all"),
                            "could not list the programs")
            for name in ("repo", "build"):
                shutil.copytree(work / name, out / name, symlinks=True,
                                ignore=shutil.ignore_patterns("CMakeFiles", "*.a", "*.ninja"))
        tests = set(re.findall(r"^bin/([^/:]+):", targets, re.M)) - set(_PROGRAMS.values())
        (out / _TEST_PROGRAMS).write_text("\n".join(sorted(tests)))
        # Another build may have left these, from older sources.
        for program in (out / "build/bin").iterdir():
            if program.name not in programs | (tests if "tests" in self.parts else set()):
                program.unlink()
