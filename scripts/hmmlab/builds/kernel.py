# SPDX-License-Identifier: GPL-2.0
"""The guest's kernels and their modules."""

import functools
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..host.cache import Stamp
from ..host.sandbox import Sandbox
from ..host.settings import TESTGPU
from ..support.errors import LabError
from ..support.files import File, FileSet, digest, digest_files, write_files
from ..support.process import check, run_step
from . import kbuild, kconfig
from .base import kernel_base
from .kbuild import interruptible
from .lab import PRECOMPILED_CC, QUICK_GCC, Lab
from .patching import patching
from .tree import changed_tree

VARIANTS = ("patched", "debug", "stock")
DEFAULT_GPU, DRM, AMDGPU = "testgpu", "drm", "amdgpu"
# Each but the default has a fragment of its name in kernel/config.
GPU_KINDS = (DEFAULT_GPU, DRM, AMDGPU)
IMAGE = "bzImage"
MODULES = "lib/modules"
# Neither warnings nor their macro locations change the code, and they take a fifth of the time.
# The series suite is the one that looks for warnings.
MAKE = (*kbuild.MAKE, f"KCFLAGS={QUICK_GCC} -w -ftrack-macro-expansion=0")

_INSTALL_SYMBOLS = """
"$@" scripts_gdb
mkdir /out/scripts
cp -rL /src/scripts/gdb /build/scripts/gdb /out/scripts
cp -L /build/vmlinux /build/vmlinux-gdb.py /out
"""


def testgpu_interface(lab: Lab) -> dict[str, File]:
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
    # On top of the variant's configuration.
    extra_options: kconfig.Options = field(default_factory=dict)
    # A kernel whose objects, if it has been built, give this one a head start.
    relative: "Kernel | None" = None
    gpu: str = DEFAULT_GPU

    def for_gpu(self, gpu: str) -> "Kernel":
        """This kernel with what that GPU's driver needs, in a build directory of its own."""
        if gpu == self.gpu:
            return self
        return replace(self, name=f"{self.name}-{gpu}", gpu=gpu, relative=self)

    def configured(self, label: str, options: kconfig.Options) -> "Kernel":
        """This kernel with further options, in a build directory of its own."""
        if not options:
            return self
        return replace(self, name=f"{self.name}-{label}",
                       extra_options={**self.extra_options, **options}, relative=self)

    @functools.cached_property
    def options(self) -> kconfig.Options:
        extras = ["lean", *(["debug"] if self.variant == "debug" else []),
                  *([] if self.gpu == DEFAULT_GPU else [self.gpu])]
        return kconfig.guest_options(self.lab.settings.repository, *extras) | self.extra_options

    @functools.cached_property
    def key(self) -> str:
        base = kernel_base(self.lab)
        return digest(self.lab.sysroot.name, base.name, base.revision, digest_files(self.changes),
                      kconfig.render(self.options), *MAKE)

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
        with self._build_directory() as (build, stamp):
            # Build directories are always locked before the source.
            if self.relative and not any(build.iterdir()):
                self.relative._copy_objects(build)
            with self.source() as source:
                if stamp.read() != self.key:
                    with stamp.updating(self.key), interruptible(build):
                        self._build(source, build, f"the {self.name} kernel ({base.version})")
                yield source, build

    @contextmanager
    def _build_directory(self) -> Iterator[tuple[Path, Stamp]]:
        cache, base = self.lab.cache, kernel_base(self.lab).name
        build = cache.work(f"{base}/{self.name}-build/objects")
        with cache.lock(f"{base}-{self.name}-build"):
            yield build, Stamp(build.with_name("state"))

    def _copy_objects(self, empty: Path) -> None:
        """kbuild then recompiles only what the differing options touch."""
        with self._build_directory() as (build, stamp), self.lab.cache.scratch() as scratch:
            if stamp.read():
                check(["cp", "-a", "--reflink=auto", build, scratch / "copy"],
                      "could not copy the kernel's objects")
                (scratch / "copy").replace(empty)

    def _build(self, source: Path, build: Path, title: str) -> None:
        sandbox = self.lab.builder({"/src": source}, {"/build": build})
        log = self.lab.cache.log(f"{self.name}-kernel")
        (build / "requested.config").write_text(kconfig.render(self.options))
        run_step(f"configuring {title}", sandbox.command(
            *MAKE, "KCONFIG_ALLCONFIG=/build/requested.config", "allnoconfig"), log)
        lost = kconfig.lost(self.options, kconfig.parse((build / ".config").read_text()))
        if lost and self.tree is None:
            # The series brings options of its own, and this source may have only a part of it.
            lost = sorted(kconfig.defined_in(source).union(self.extra_options).intersection(lost))
        if lost:
            raise LabError(f"{title} does not accept these options; they are unknown to it, or "
                           "their dependencies are unmet",
                           kconfig.render({name: self.options[name] for name in lost}))
        # Precompiled headers hide a missing #include, so kernels for debugging do without.
        plainly = self.variant == "debug" or self.extra_options
        run_step(f"building {title}", sandbox.command(
            *MAKE, *([] if plainly else [f"CCACHE_PREFIX={PRECOMPILED_CC}"]), self.lab.jobs,
            IMAGE, "modules"), log)

    def _install(self, out: Path) -> None:
        with self.built() as (source, build):
            sandbox = self.lab.builder({"/src": source}, {"/build": build, "/out": out})
            run_step(f"installing the {self.name} kernel",
                     sandbox.command(*MAKE, "INSTALL_MOD_PATH=/out", "modules_install"),
                     self.lab.cache.log(f"{self.name}-install"))
            shutil.copy(build / "arch/x86/boot" / IMAGE, out)
            shutil.copy(build / ".config", out / "config")
            if "CONFIG_GDB_SCRIPTS" in self.options:
                self._add_symbols(sandbox, source, out)

    def _add_symbols(self, sandbox: Sandbox, source: Path, out: Path) -> None:
        """The sources come too, since the tree that was built may change under a debugger."""
        run_step("installing the kernel's symbols",
                 sandbox.script(_INSTALL_SYMBOLS, *MAKE, self.lab.jobs),
                 self.lab.cache.log(f"{self.name}-symbols"))
        check(["cp", "-al", source, out / "src"], "could not link the kernel source")

    def _add_testgpu(self, installed: Path, sources: FileSet, out: Path) -> None:
        shutil.copytree(installed / "lib", out / "lib", symlinks=True)
        check(["cp", "-al", *(path for path in installed.iterdir() if path.name != "lib"), out],
              "could not link the kernel")
        write_files(out / "repo", sources)
        with self.built() as (source, build), self.lab.cache.scratch() as scratch:
            write_files(scratch, sources)
            sandbox = self.lab.builder({"/src": source, "/build": build},
                                       {"/repo": scratch, "/out": out})
            script = '"$@" modules && "$@" INSTALL_MOD_PATH=/out modules_install'
            run_step(f"building testgpu for the {self.name} kernel",
                     sandbox.script(script, *MAKE, self.lab.jobs, f"M=/repo/{TESTGPU}",
                                    *(["TESTGPU_FLAVOUR=drm"] if self.gpu == DRM else [])),
                     self.lab.cache.log(f"{self.name}-testgpu"))


@functools.cache
def kernel(lab: Lab, variant: str) -> Kernel:
    fitted = None if variant == "stock" else patching(lab)
    if fitted is None:
        return Kernel(lab, variant, variant, None, {})
    return Kernel(lab, variant, variant, "patched", fitted.changes)
