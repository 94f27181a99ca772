# SPDX-License-Identifier: GPL-2.0
"""Everything that a guest boots, built and held until the lab exits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..host.sandbox import Sandbox
from . import selftests
from .kernel import Kernel
from .userspace import PARTS, Userspace

ALL_PARTS = frozenset({*PARTS, "testgpu", "selftests"})
MODEL = "/build/bin/mlx5-model"


@dataclass(frozen=True)
class Image:
    sysroot: Path
    variant: str
    kernel: Path
    has_testgpu: bool
    # The sandbox that has the NIC model at MODEL; None for a machine without a NIC.
    model: Sandbox | None
    # Read-only directories, by their path in the guest.
    directories: Mapping[str, Path]


def build_image(kernel: Kernel, parts: frozenset[str] = ALL_PARTS,
                model: Path | None = None) -> Image:
    """Builds the parts asked for. A model, if given, is an executable to use in place of ours."""
    lab = kernel.lab
    installed = kernel.with_testgpu() if "testgpu" in parts else kernel.installed()
    directories: dict[str, Path] = {}
    model_sandbox = Sandbox(lab.sysroot, {MODEL: model}) if model else None
    wanted = parts.intersection(PARTS) - ({"model"} if model else set())
    if wanted - {"tests"}:
        programs = Userspace(lab, wanted).sandbox()
        directories.update(programs.readable)
        if "model" in wanted:
            model_sandbox = programs
    if "selftests" in parts:
        directories["/opt/selftests"] = selftests.ours(lab)
    return Image(lab.sysroot, kernel.variant, installed, "testgpu" in parts, model_sandbox,
                 directories)
