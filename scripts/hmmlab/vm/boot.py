# SPDX-License-Identifier: GPL-2.0
"""Boots a guest, watches it, and judges how it ended."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..builds.image import Image
from ..host.cache import Cache
from ..host.settings import PACKAGE
from ..support.clock import FairClock
from ..support.errors import Finding, LabError
from ..support.process import has_exited, tail
from ..support.progress import say
from . import amdgpu, debugger
from .console import find_trouble, is_stall
from .job import Follower, Job, JobDirectory
from .machine import GPUS, MIB, Machine
from .model import Model
from .nic import start_nic
from .on_demand import OnDemand
from .qemu import start_qemu

HEARTBEAT_S = 5
# These two are in the seconds of a FairClock.
LONGEST_SILENCE_S = 120
REPORT_TIME_S = 3

KEPT_LOGS = 20


class GuestFailure(LabError):
    """The kernel, a model or QEMU failed, whatever the command's own status."""

    def __init__(self, cause: str, log: str = "", *, is_finding: bool = False) -> None:
        super().__init__(cause, log)
        # The kernel or a model reported a fault, as opposed to a hang or a crash of QEMU.
        self.is_finding = is_finding

    def told_as(self, cause: str, log: str) -> "GuestFailure":
        return GuestFailure(cause, log, is_finding=self.is_finding)


@dataclass(frozen=True)
class Ending:
    status: int
    nic_counters: dict[str, int]
    gpu_counters: dict[str, int]


@contextmanager
def _vram(sizes_mib: Sequence[int]) -> Iterator[list[int]]:
    with ExitStack() as stack:
        descriptors = []
        for size_mib in sizes_mib:
            descriptors.append(os.memfd_create("vram"))
            stack.callback(os.close, descriptors[-1])
            os.ftruncate(descriptors[-1], size_mib * MIB)
        yield descriptors


def _job_directory(image: Image, machine: Machine, job: Job, run: Path) -> JobDirectory:
    size = shutil.get_terminal_size()
    variables = {
        "has_nic": "1" if image.model else "",
        "has_amdgpu": "1" if image.gpu_model else "",
        "has_rdma_cm": "1" if machine.rdma_cm else "",
        "has_share": "1" if job.share else "",
        "has_stdin": "1" if job.stdin is not None else "",
        "link_number": str(machine.link.number) if machine.link else "",
        "gpu_windows": ",".join(str(gpu.window_percent) for gpu in GPUS if image.has_testgpu),
        # A heartbeat would add to the instructions counted.
        "heartbeat_s": "" if machine.icount else str(HEARTBEAT_S),
        "rows": str(size.lines), "columns": str(size.columns)}
    environment = {
        "HMM_P2P_LAB": "1", "HMM_P2P_KERNEL": image.variant, "HMM_P2P_TOPOLOGY": machine.topology,
        "HMM_P2P_IOMMU": str(int(machine.iommu)), "HMM_P2P_FAULT_SCHEME": machine.scheme,
        "HMM_P2P_NIC": machine.nic,
        "HMM_P2P_HOSTILE": "" if machine.hostile is None else str(machine.hostile),
        "HMM_P2P_ACCELERATOR": machine.accelerator, "HMM_P2P_GPU": image.gpu,
        "TERM": "dumb" if job.command else "xterm"}
    return JobDirectory(run / "job", job, variables, environment)


def _watch(qemu: "subprocess.Popen[bytes]", models: Sequence[Model], machine: Machine, job: Job,
           directory: JobDirectory, on_demand: OnDemand, run: Path) -> None:
    console_log = run / "console.log"
    follower, console = Follower(console_log), ""
    clock = FairClock()
    last_sign = 0.0
    trouble_at: float | None = None
    while True:
        ended = has_exited(qemu, 0.1)
        now = clock.read()
        if directory.relay():
            last_sign = now
        on_demand.serve()
        for model in models:
            model.check_alive()
        if job.supervise:
            job.supervise()
        if added := follower.read():
            unfinished = console.rfind("\n") + 1
            console += added.decode(errors="replace").replace("\r", "")
            if trouble_at is None and find_trouble(console[unfinished:]):
                trouble_at = now
        if trouble_at is not None and (ended or now > trouble_at + REPORT_TIME_S):
            if trouble := find_trouble(console):
                kind = LabError if is_stall(trouble[0]) else Finding
                raise kind(f"the guest kernel reported: {trouble[0]}", trouble[1])
        if ended:
            return
        if job.timeout_s and now > job.timeout_s:
            raise LabError(f"the guest hung: its command did not end in {job.timeout_s:g} s",
                           tail(console_log))
        if not (machine.icount or machine.debugged) and now > last_sign + LONGEST_SILENCE_S:
            raise LabError(f"the guest hung: no sign of life for {LONGEST_SILENCE_S} s",
                           tail(console_log))


def _boot(image: Image, machine: Machine, job: Job, run: Path) -> Ending:
    shutil.copytree(PACKAGE / "guest", run / "guest", symlinks=True)
    (run / "console.log").touch()
    directory = _job_directory(image, machine, job, run)
    on_demand = OnDemand(image.on_demand, run)
    if image.variant == "debug":
        machine = replace(machine, numa_nodes=2)
    with ExitStack() as stack:
        vram = stack.enter_context(_vram([gpu.vram_mib for gpu in GPUS]))
        model_vram = stack.enter_context(_vram([amdgpu.VRAM_MIB] if image.gpu_model else []))
        nic = gpu = None
        if image.gpu_model:
            gpu = stack.enter_context(amdgpu.start_amdgpu(image.gpu_model, run, model_vram[0]))
            machine = replace(machine, kernel_arguments=(*amdgpu.kernel_arguments(image.variant),
                                                         *machine.kernel_arguments))
        if image.model:
            nic = stack.enter_context(start_nic(image.model, machine, run, vram, model_vram,
                                                job.stderr))
        qemu = stack.enter_context(start_qemu(image, machine, job, run, vram))
        if machine.debugged:
            script = debugger.write_script(run, image.kernel)
            say(f"the guest waits for: gdb -x {shlex.quote(str(script))}")
        models = [model for model in (nic, gpu) if model]
        _watch(qemu, models, machine, job, directory, on_demand, run)
        if qemu.returncode:
            raise LabError(f"QEMU failed with exit status {qemu.returncode}",
                           tail(run / "qemu.log"))
        nic_counters, gpu_counters = (model.finish() if model else {} for model in (nic, gpu))
    if directory.status is None:
        raise LabError("the guest stopped before its command ended", tail(run / "console.log"))
    return Ending(directory.status, nic_counters, gpu_counters)


def _keep_logs(cache: Cache, run: Path) -> Path:
    guests = cache.directory("logs/guests")
    kept = guests / run.name
    kept.mkdir()
    for log in (*run.glob("*.log"), *run.glob("*stats.json"), *run.glob("job/std*")):
        shutil.copy(log, kept)
    with cache.lock("guest-logs"):
        for old in sorted(guests.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_LOGS]:
            shutil.rmtree(old)
    return kept


def run_guest(cache: Cache, image: Image, machine: Machine, job: Job) -> Ending:
    with cache.scratch() as run:
        try:
            return _boot(image, machine, job, run)
        except LabError as error:
            raise GuestFailure(f"{error.cause}; the logs are in {_keep_logs(cache, run)}",
                               error.log, is_finding=isinstance(error, Finding)) from None
