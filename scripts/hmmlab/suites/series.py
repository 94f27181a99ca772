# SPDX-License-Identifier: GPL-2.0
"""Each patch builds with no new W=1 or sparse warning, and the series in other configurations.

Only the touched objects are compiled. The test driver is checked as a last patch.
"""

from collections.abc import Iterator
from functools import partial

from ..builds import kconfig
from ..builds.base import kernel_base
from ..builds.compile_check import Compiler, Target, affected_sources
from ..builds.lab import Lab
from ..series.intree import with_tests
from ..series.patches import Series
from ..support.progress import report
from ..testing.results import Result, verdict
from ..testing.suite import Check, Context

DEFAULT = False
ORDER = 100

_ESSENTIAL = ["PCI_P2PDMA", "DEVICE_PRIVATE", "TRANSPARENT_HUGEPAGE", "INFINIBAND_ON_DEMAND_PAGING"]
_SELECTED_BY = {"DEVICE_PRIVATE": ["DRM_XE_GPUSVM"]}
_ARM64 = ("ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", "CC=ccache aarch64-linux-gnu-gcc")


def _targets(lab: Lab) -> list[Target]:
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


def _series(lab: Lab) -> Series:
    return with_tests(lab.series, lab.settings.repository, kernel_base(lab).path)


def _each_patch(lab: Lab, target: Target) -> list[Result]:
    base, series = kernel_base(lab).path, _series(lab)
    touched = series.read(base)
    results = []
    for count, patch in enumerate(series.patches, 1):
        report(patch.name)
        changes = series.first(count).applied_to(base)
        if sources := affected_sources(patch.paths, {**touched, **changes}):
            compiled = Compiler(lab, target).new_warnings(changes, sources)
            problems = [f"{name} is not enabled in this configuration" for name in sources
                        if name in patch.paths and name not in compiled.sources]
            problems += compiled.diagnostics
            results.append(verdict(patch.name, not problems, "\n".join(problems)))
    return results


def _whole_series(lab: Lab, target: Target) -> list[Result]:
    changes = lab.series.applied_to(kernel_base(lab).path)
    compiled = Compiler(lab, target).new_warnings(changes, affected_sources([*changes], changes))
    return [verdict(f"{len(compiled.sources)} objects",
                    bool(compiled.sources) and not compiled.diagnostics,
                    "\n".join(compiled.diagnostics))]


def checks(context: Context) -> Iterator[Check]:
    usual, *others = _targets(context.lab)
    yield Check("each-patch", partial(_each_patch, context.lab, usual))
    for target in others:
        yield Check(target.name, partial(_whole_series, context.lab, target))
