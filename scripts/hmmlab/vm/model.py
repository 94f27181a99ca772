# SPDX-License-Identifier: GPL-2.0
"""The process of a device's model, which QEMU reaches through a socket."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..host.sandbox import Sandbox
from ..support.clock import FairClock
from ..support.errors import Finding, LabError
from ..support.process import has_exited, spawn, tail

# Where the models and QEMU see the run's directory. A socket's path has to be short.
RUN = "/run/lab"
STATS_VERSION = 1
PATIENCE_S = 30


def fd_path(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


@dataclass(frozen=True)
class Device:
    name: str
    program: str
    # Files in the run's directory.
    socket: str
    log: str
    stats: str
    # The counters that must stay at zero, and what each counts.
    findings: Sequence[tuple[str, str]] = (("stray_dma", "stray DMA accesses"),)

    @property
    def title(self) -> str:
        return Path(self.program).name

    @property
    def socket_path(self) -> str:
        return f"{RUN}/{self.socket}"

    def read_counters(self, run: Path) -> dict[str, int]:
        try:
            document = json.loads((run / self.stats).read_text())
            if document["version"] != STATS_VERSION:
                raise ValueError(f"version {document['version']} is not {STATS_VERSION}")
            counters: dict[str, int] = document["counters"]
            for name, _ in self.findings:
                int(counters[name])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise LabError(f"{self.title} left no usable counters: {error!r}") from None
        return counters


@dataclass(frozen=True)
class Model:
    device: Device
    process: "subprocess.Popen[bytes]"
    run: Path

    @property
    def log(self) -> str:
        return tail(self.run / self.device.log)

    def check_alive(self) -> None:
        # bubblewrap reports a signal as 128 and its number.
        if status := self.process.poll():
            how = f"signal {status - 128}" if status > 128 else f"exit status {status}"
            raise LabError(f"{self.device.title} failed with {how}", self.log)

    def finish(self) -> dict[str, int]:
        """Its counters, once QEMU has gone."""
        clock = FairClock()
        while not has_exited(self.process, 0.5):
            if clock.read() > PATIENCE_S:
                raise LabError(f"{self.device.title} hung: it did not exit after QEMU", self.log)
        self.check_alive()
        counters = self.device.read_counters(self.run)
        for name, what in self.device.findings:
            if counters[name]:
                raise Finding(f"the {self.device.name} made {counters[name]} {what}", self.log)
        return counters


@contextmanager
def start_model(device: Device, sandbox: Sandbox, arguments: Sequence[str], run: Path,
                descriptors: Sequence[int]) -> Iterator[Model]:
    command = replace(sandbox, writable={RUN: run, **sandbox.writable}).command(
        device.program, "--socket", device.socket_path, "--stats", f"{RUN}/{device.stats}",
        *arguments)
    with ((run / device.log).open("wb") as log,
          spawn(command, stdout=log, pass_fds=descriptors) as child):
        model = Model(device, child, run)
        clock = FairClock()
        while not (run / device.socket).exists():
            model.check_alive()
            if child.poll() is not None or clock.read() > PATIENCE_S:
                raise LabError(f"{device.title} did not open its socket", model.log)
            time.sleep(0.02)
        yield model
