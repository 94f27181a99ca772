# SPDX-License-Identifier: GPL-2.0
"""The QEMU process, and the guest's file systems and ports."""

import os
import socket
import subprocess
import sys
import termios
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..builds.image import Image
from ..builds.kernel import IMAGE, MODULES
from ..host.sandbox import Sandbox, root_layout
from ..support.process import Stream, spawn
from . import debugger
from .amdgpu import GPU
from .job import Job
from .machine import Machine
from .model import RUN, fd_path
from .nic import NIC

_ROOT = "/guest"
_MOUNT_POINTS = ("dev", "proc", "sys", "tmp", "run", "root", "mnt/share", "mnt/job")


def _sandbox(image: Image, machine: Machine, job: Job, run: Path) -> Sandbox:
    # bubblewrap would make it a private directory, which shuts out guest users other than root.
    layout = ["--dir", _ROOT, *root_layout(image.root, _ROOT)]
    for name in _MOUNT_POINTS:
        layout += ["--dir", f"{_ROOT}/{name}"]
    if machine.kvm:
        layout += ["--dev-bind", "/dev/kvm", "/dev/kvm"]
    directories = {"/usr/lib/modules": image.kernel / MODULES, "/opt/lab": run / "guest",
                   **image.directories}
    return Sandbox(
        image.sysroot,
        {"/kernel": image.kernel, **{_ROOT + name: path for name, path in directories.items()}},
        {RUN: run, **({"/share": job.share} if job.share else {})}, layout=tuple(layout))


def _file_systems(job: Job, *, for_suspend: bool) -> Iterator[str]:
    exports = [("/dev/root", f"{_ROOT},readonly=on"), ("job", f"{RUN}/job"),
               *([("share", "/share")] if job.share else [])]
    for slot, (tag, path) in enumerate(exports):
        name = tag.rpartition("/")[2]
        device = f"virtio-9p-pci,fsdev={name}-fs,mount_tag={tag}"
        if for_suspend:
            # 9p does not survive the reset in a resume. Only a PCIe device can ask to be spared.
            yield "-device"
            yield f"pcie-root-port,id={name}-port,chassis=2,slot={slot},hotplug=off"
            device += f",bus={name}-port,x-pcie-pm-no-soft-reset=on"
        yield from ("-fsdev", f"local,id={name}-fs,path={path},security_model=none,multidevs=remap",
                    "-device", device)


def _feed(source: int, port: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(source, 1 << 16):
            port.sendall(data)
    with suppress(OSError):
        port.shutdown(socket.SHUT_WR)


@contextmanager
def start_qemu(image: Image, machine: Machine, job: Job, run: Path,
               vram: Sequence[int]) -> Iterator["subprocess.Popen[bytes]"]:
    arguments = [
        *machine.qemu_arguments(NIC.socket_path if image.model else None,
                                GPU.socket_path if image.gpu_model else None,
                                [fd_path(fd) for fd in vram]),
        "-kernel", f"/kernel/{IMAGE}", "-append", machine.command_line("/opt/lab/init"),
        "-chardev", f"file,id=console,path={RUN}/console.log,append=on",
        "-serial", "chardev:console",
        *_file_systems(job, for_suspend=image.gpu_model is not None)]
    if machine.debugged:
        arguments += ["-S", "-gdb", f"unix:{RUN}/{debugger.SOCKET},server=on,wait=off"]
    descriptors = [*vram, *([machine.link.ethernet] if machine.link else [])]
    with ExitStack() as stack:
        log = stack.enter_context((run / "qemu.log").open("wb"))
        stdin: Stream = subprocess.DEVNULL
        stdout: Stream = log
        if not job.command:
            stdin = stdout = None
            stack.callback(termios.tcsetattr, sys.stdin, termios.TCSANOW,
                           termios.tcgetattr(sys.stdin))
            arguments += ["-device", "virtio-serial-pci", "-chardev", "stdio,id=tty,signal=off",
                          "-device", "virtconsole,chardev=tty"]
        elif job.stdin is not None:
            ours, theirs = (stack.enter_context(end) for end in socket.socketpair())
            descriptors.append(theirs.fileno())
            arguments += ["-device", "virtio-serial-pci",
                          "-chardev", f"socket,id=stdin,fd={theirs.fileno()}",
                          "-device", "virtserialport,chardev=stdin,name=stdin"]
            threading.Thread(target=_feed, args=(job.stdin, ours), daemon=True).start()
        command = _sandbox(image, machine, job, run).command("qemu-system-x86_64", *arguments)
        yield stack.enter_context(spawn(command, stdin=stdin, stdout=stdout, stderr=log,
                                        pass_fds=descriptors))
