# SPDX-License-Identifier: GPL-2.0
"""What every build step needs: the settings, the cache and the sysroots."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ..host import sysroot
from ..host.cache import Cache
from ..host.sandbox import Sandbox
from ..host.settings import Settings
from ..series.patches import Series
from ..support.files import File, read_files

# The compiler collects no garbage below 512 MiB, and writes no temporary files.
QUICK_GCC = "--param=ggc-min-heapsize=524288 -pipe"
# What a kernel's build puts before the compiler, in place of ccache; and what ccache may put there.
CACHED_CC, PRECOMPILED_CC = "/compiler/cached", "/compiler/precompiled"
_BUILD_ENVIRONMENT = {
    "CCACHE_DIR": "/ccache",
    # On a miss, ccache takes the headers from the dependency file and does not preprocess twice.
    "CCACHE_DEPEND": "1",
}


class Lab:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cache = Cache(settings.cache)
        self._sources: dict[str, dict[str, File]] = {}

    @cached_property
    def sysroot(self) -> Path:
        return sysroot.ensure(self.cache, sysroot.MAIN, self.settings.mirror)

    @cached_property
    def checks_sysroot(self) -> Path:
        return sysroot.ensure(self.cache, sysroot.CHECKS, self.settings.mirror)

    def sysroot_with(self, packages: Sequence[str], suite: str) -> Path:
        return sysroot.ensure(self.cache, sysroot.with_packages(packages, suite),
                              self.settings.mirror)

    @cached_property
    def series(self) -> Series:
        return Series.load(self.settings.patches)

    def sources(self, directory: str) -> Mapping[str, File]:
        """A directory of the repository as it first was, so that one run tests one version."""
        if directory not in self._sources:
            self._sources[directory] = read_files(self.settings.repository, directory)
        return self._sources[directory]

    def with_source(self, directory: str, name: str, file: File) -> "Lab":
        """This lab, but for one file of one directory."""
        changed = copy.copy(self)
        changed._sources = {**self._sources, directory: {**self.sources(directory), name: file}}
        return changed

    @property
    def jobs(self) -> str:
        """One to spare keeps the CPUs busy while make reads a directory's dependencies."""
        return f"-j{self.settings.jobs + (self.settings.jobs > 1)}"

    def builder(self, readable: Mapping[str, Path], writable: Mapping[str, Path], *,
                directory: str = "/tmp", checks: bool = False) -> Sandbox:
        """A sandbox with compilers and ccache, and with the linters if checks is set."""
        return Sandbox(self.checks_sysroot if checks else self.sysroot,
                       {"/compiler": Path(__file__).with_name("compiler"), **readable},
                       {"/ccache": self.cache.ccache, **writable}, directory,
                       environment=_BUILD_ENVIRONMENT)
