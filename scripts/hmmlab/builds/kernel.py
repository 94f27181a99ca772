# SPDX-License-Identifier: GPL-2.0
"""The guest's kernels and their modules."""

import functools
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..host.cache import Stamp
from ..host.settings import TESTGPU
from ..support.errors import LabError
from ..support.files import FileSet, digest, digest_files, write_files
from ..support.process import run_step
from . import kconfig
from .base import kernel_base
from .kbuild import MAKE, interruptible
from .lab import Lab
from .tree import changed_tree

VARIANTS = ("patched", "debug", "stock")
IMAGE = "bzImage"
MODULES = "lib/modules"


def testgpu_interface(lab: Lab) -> FileSet:
    return {name: file for name, file in lab.sources(TESTGPU).items() if name.endswith("_uapi.h")}


@dataclass(frozen=True, eq=False)
class Kernel:
    """A source and a configuration. Kernels of one name share a build directory."""

    lab: Lab
    name: str
    # What guests see as HMM_P2P_KERNEL.
    variant: str
    # The changed tree to build in, and its changes. None builds the base itself.
    tree: str | None
    changes: FileSet

    @functools.cached_property
    def options(self) -> kconfig.Options:
        extras = ["debug"] if self.variant == "debug" else []
        return kconfig.guest_options(self.lab.settings.repository, *extras)

    @functools.cached_property
    def key(self) -> str:
        base = kernel_base(self.lab)
        return digest(self.lab.sysroot.name, base.name, base.revision, digest_files(self.changes),
                      kconfig.render(self.options))

    def source(self) -> AbstractContextManager[Path]:
        if self.tree is None:
            return kernel_base(self.lab).held(self.lab)
        return changed_tree(self.lab, self.tree, self.changes)

    def installed(self) -> Path:
        """The image, its configuration and its modules."""
        return self.lab.cache.product(f"{self.name}-kernel", self.key, self._install)

    def with_testgpu(self) -> Path:
        """As installed(), with testgpu among the modules."""
        installed = self.installed()
        sources = self.lab.sources(TESTGPU)
        return self.lab.cache.product(f"{self.name}-testgpu",
                                      digest(self.key, digest_files(sources)),
                                      lambda out: self._add_testgpu(installed, sources, out))

    @contextmanager
    def built(self) -> Iterator[tuple[Path, Path]]:
        """The source and the build directory, up to date and locked."""
        base = kernel_base(self.lab)
        work = self.lab.cache.work(f"{base.name}/{self.name}-build")
        build = self.lab.cache.work(f"{base.name}/{self.name}-build/objects")
        stamp = Stamp(work / "state")
        with self.lab.cache.lock(f"{base.name}-{self.name}-build"), self.source() as source:
            if stamp.read() != self.key:
                with stamp.updating(self.key), interruptible(build):
                    self._build(source, build, f"the {self.name} kernel ({base.version})")
            yield source, build

    def _build(self, source: Path, build: Path, title: str) -> None:
        sandbox = self.lab.builder({"/src": source}, {"/build": build})
        log = self.lab.cache.log(f"{self.name}-kernel")
        (build / "requested.config").write_text(kconfig.render(self.options))
        run_step(f"configuring {title}", sandbox.command(
            *MAKE, "KCONFIG_ALLCONFIG=/build/requested.config", "allnoconfig"), log)
        lost = kconfig.lost(self.options, kconfig.parse((build / ".config").read_text()))
        if lost and self.variant == "stock":
            # The series brings options of its own.
            lost = sorted(kconfig.defined_in(source).intersection(lost))
        if lost:
            raise LabError(f"{title} does not accept these options; they are unknown to it, or "
                           "their dependencies are unmet",
                           kconfig.render({name: self.options[name] for name in lost}))
        run_step(f"building {title}", sandbox.command(*MAKE, self.lab.jobs, IMAGE, "modules"), log)

    def _install(self, out: Path) -> None:
        with self.built() as (source, build):
            sandbox = self.lab.builder({"/src": source}, {"/build": build, "/out": out})
            run_step(f"installing the {self.name} kernel",
                     sandbox.command(*MAKE, "INSTALL_MOD_PATH=/out", "modules_install"),
                     self.lab.cache.log(f"{self.name}-install"))
            shutil.copy(build / "arch/x86/boot" / IMAGE, out)
            shutil.copy(build / ".config", out / "config")

    def _add_testgpu(self, installed: Path, sources: FileSet, out: Path) -> None:
        shutil.copytree(installed, out, symlinks=True, dirs_exist_ok=True)
        with self.built() as (source, build), self.lab.cache.scratch() as scratch:
            write_files(scratch, sources)
            sandbox = self.lab.builder({"/src": source, "/build": build},
                                       {"/repo": scratch, "/out": out})
            script = '"$@" modules && "$@" INSTALL_MOD_PATH=/out modules_install'
            run_step(f"building testgpu for the {self.name} kernel",
                     sandbox.script(script, *MAKE, self.lab.jobs, f"M=/repo/{TESTGPU}"),
                     self.lab.cache.log(f"{self.name}-testgpu"))


@functools.cache
def kernel(lab: Lab, variant: str) -> Kernel:
    if variant == "stock":
        return Kernel(lab, variant, variant, None, {})
    series = lab.series
    with kernel_base(lab).held(lab) as base:
        return Kernel(lab, variant, variant, "patched", series.applied_to(base))
