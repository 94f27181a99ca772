# SPDX-License-Identifier: GPL-2.0
"""Each patch builds with no new W=1 or sparse warning, and the series in other configurations.

Only the touched objects are compiled. The test driver is checked as a last patch, and is also
compiled at every commit, so that the series can be bisected.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..builds import kconfig
from ..builds.base import kernel_base
from ..builds.compile_check import Compiler, Target, affected_sources
from ..builds.lab import CACHED_CC, Lab
from ..builds.patching import fitted
from ..series.intree import DRIVER, with_tests
from ..series.patches import Series
from ..support.files import FileSet
from ..support.progress import report
from ..testing.inputs import KERNEL
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context

DEFAULT = True
ORDER = 90
INPUTS = KERNEL

_ESSENTIAL = ["PCI_P2PDMA", "DEVICE_PRIVATE", "TRANSPARENT_HUGEPAGE", "INFINIBAND_ON_DEMAND_PAGING"]
_SELECTED_BY = {"DEVICE_PRIVATE": ["DRM_XE_GPUSVM"]}
_ARM64 = ("ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", f"CC={CACHED_CC} aarch64-linux-gnu-gcc")


def targets(lab: Lab) -> list[Target]:
    def named(names: list[str]) -> list[str]:
        return [f"CONFIG_{name}" for name in names]

    options = kconfig.guest_options(lab.settings.repository, "exporters") | {"CONFIG_TESTGPU": "m"}
    return [
        Target("x86-64", options, named(_ESSENTIAL), sparse=True),
        *(Target(f"no-{name}",
                 options | dict.fromkeys(named([name, *_SELECTED_BY.get(name, [])]), "n"),
                 named([name])) for name in _ESSENTIAL),
        Target("i386", {**options, "CONFIG_64BIT": "n"}, named(["INFINIBAND_ON_DEMAND_PAGING"]),
               ("ARCH=i386",)),
        Target("arm64", options, named(_ESSENTIAL), _ARM64),
    ]


def _series(lab: Lab, portable: bool = False) -> Series:
    return with_tests(fitted(lab).needed, lab.settings.repository, kernel_base(lab).path,
                      portable=portable)


def each_patch(lab: Lab, target: Target, series: Series, skip: int = 0) -> list[Result]:
    """The first `skip` patches are only applied."""
    base = kernel_base(lab).path
    touched = series.read(base)
    results = []
    for count, patch in enumerate(series.patches[skip:], skip + 1):
        report(patch.name)
        changes = series.first(count).applied_to(base)
        if sources := affected_sources(patch.paths, {**touched, **changes}):
            compiled = Compiler(lab, target).new_warnings(changes, sources)
            problems = [f"{name} is not enabled in this configuration" for name in sources
                        if name in patch.paths and name not in compiled.sources]
            problems += compiled.diagnostics
            results.append(verdict(patch.name, not problems, "\n".join(problems)))
    return results


def _whole(lab: Lab, target: Target, changes: FileSet) -> list[Result]:
    compiled = Compiler(lab, target).new_warnings(changes, affected_sources([*changes], changes))
    return [verdict(f"{len(compiled.sources)} objects",
                    bool(compiled.sources) and not compiled.diagnostics,
                    "\n".join(compiled.diagnostics))]


def _with_testgpu(lab: Lab, target: Target) -> list[Result]:
    return _whole(lab, target, _series(lab).applied_to(kernel_base(lab).path))


def _without_testgpu(lab: Lab, target: Target) -> list[Result]:
    return _whole(lab, target, fitted(lab).changes)


def _testgpu_at_each_commit(lab: Lab, target: Target) -> list[Result]:
    """It sees the series only through include/, so other commits cannot break it."""
    base, series = kernel_base(lab).path, fitted(lab).needed
    driver = [patch for patch in _series(lab, portable=True).patches
              if any(path.startswith(DRIVER) for path in patch.paths)]
    # Its hunk for MAINTAINERS fits only late in the series.
    whole = replace(series, patches=[*series.patches, *driver]).applied_to(base)
    added = {path: whole[path] for patch in driver for path in patch.paths
             if path != "MAINTAINERS"}
    results = []
    for count, patch in enumerate([None, *series.patches]):
        if patch and not any(path.startswith("include/") for path in patch.paths):
            continue
        report(name := f"after {patch.name}" if patch else "before the series")
        changes = {**replace(series, patches=series.patches[:count]).applied_to(base), **added}
        sources = [path for path in changes if path.startswith(DRIVER) and path.endswith(".c")]
        compiled = Compiler(lab, target).new_warnings(changes, sources)
        results.append(verdict(name, bool(compiled.sources) and not compiled.diagnostics,
                               "\n".join(compiled.diagnostics)))
    return results


def checks(context: Context) -> Iterator[Check]:
    lab = context.lab
    usual, *others = targets(lab)
    yield Check("sparse", partial(_with_testgpu, lab, usual))
    yield Check("each-patch", lambda: each_patch(lab, usual, _series(lab)), default=False)
    yield Check("testgpu", partial(_testgpu_at_each_commit, lab, usual), default=False)
    for target in others:
        yield Check(target.name, partial(_without_testgpu, lab, target), default=False)
