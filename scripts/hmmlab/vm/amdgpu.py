# SPDX-License-Identifier: GPL-2.0
"""amdgpu-model's process, and what the guest's driver needs to run on it."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from ..builds.image import GPU_MODEL
from ..host.sandbox import Sandbox
from ..support.process import check
from .model import RUN, Device, Model, fd_path, start_model

GPU = Device("GPU", GPU_MODEL, "gpu.sock", "gpu-model.log", "gpu-stats.json",
             (("stray_dma", "stray DMA accesses"), ("bad_packets", "stops at a bad packet"),
              ("lost_interrupts", "interrupts that found their ring full")))
VRAM_MIB = 1024

# userspace/gpu/amdgpu-model.1 explains each.
_PARAMETERS = """
    fw_load_type=0 ip_block_mask=0x1f num_kcq=0 sched_policy=2 emu_mode=1 rebar=0
    gpu_recovery=0 lockup_timeout=600000
""".split()


def kernel_arguments(variant: str) -> list[str]:
    """modprobe finds these on the command line, where a later argument overrides them."""
    parameters = [*_PARAMETERS, *([] if variant == "stock" else ["svm_p2p=1"])]
    return ["firmware_class.path=/opt/lab/firmware", "no_console_suspend",
            *(f"amdgpu.{each}" for each in parameters)]


def start_amdgpu(sandbox: Sandbox, run: Path, vram: int) -> AbstractContextManager[Model]:
    check(replace(sandbox, writable={RUN: run}).command(
        GPU_MODEL, "--write-firmware", f"{RUN}/guest/firmware"), "could not write the firmware")
    return start_model(GPU, sandbox, ["--vram", fd_path(vram)], run, [vram])
