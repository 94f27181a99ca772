# SPDX-License-Identifier: GPL-2.0
"""Everything that a guest boots, built and held until the lab exits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..host.sandbox import Sandbox
from . import selftests
from .kernel import AMDGPU, DEFAULT_GPU, Kernel
from .lab import Lab
from .userspace import PARTS, Userspace

ALL_PARTS = frozenset({*PARTS, "testgpu", "selftests"})
MODEL = "/build/bin/mlx5-model"
GPU_MODEL = "/build/bin/amdgpu-model"


@dataclass(frozen=True)
class Image:
    # The trees that QEMU runs in, and that the guest has for its root.
    sysroot: Path
    root: Path
    variant: str
    kernel: Path
    has_testgpu: bool
    # The sandbox that has the NIC model at MODEL; None for a machine without a NIC.
    model: Sandbox | None
    # Read-only directories, by their path in the guest.
    directories: Mapping[str, Path]
    # Programs that are built when the guest first runs one, and what builds their directory.
    on_demand: Mapping[str, Callable[[], Path]] = field(default_factory=dict)
    gpu: str = DEFAULT_GPU
    # The sandbox that has GPU_MODEL; None for a machine with only the test GPUs.
    gpu_model: Sandbox | None = None


def gpu_model(lab: Lab) -> Sandbox:
    return Userspace(lab, frozenset({"gpu-model"})).sandbox()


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
        directories["/usr/local"] = Userspace(lab, wanted).installed() / "local"
        if "model" in wanted:
            model_sandbox = programs
    if "selftests" in parts:
        directories["/opt/selftests"] = selftests.ours(lab)
    return Image(lab.sysroot, lab.sysroot, kernel.variant, installed, "testgpu" in parts,
                 model_sandbox, directories, gpu=kernel.gpu,
                 gpu_model=gpu_model(lab) if kernel.gpu == AMDGPU else None)


def build_image_for(command: Sequence[str], kernel: Kernel, parts: frozenset[str],
                    model: Path | None) -> Image:
    """Leaves the test programs until the guest asks for one, unless the command names it."""
    wanted = parts.intersection(PARTS) - ({"model"} if model else set())
    if "tests" not in wanted or wanted == {"tests"} or Userspace(kernel.lab, wanted).is_built:
        return build_image(kernel, parts, model)
    names = Userspace(kernel.lab, wanted - {"tests"}).test_programs()
    if any(name in word for name in names for word in command):
        return build_image(kernel, parts, model)
    return replace(build_image(kernel, parts - {"tests"}, model), on_demand=dict.fromkeys(
        names, lambda: Userspace(kernel.lab, wanted).installed() / "build/bin"))
