# SPDX-License-Identifier: GPL-2.0
"""The NIC model's process."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..builds.image import MODEL
from ..host.sandbox import Sandbox
from ..support.clock import FairClock
from ..support.errors import Finding, LabError
from ..support.process import has_exited, spawn, tail
from .machine import TOPOLOGIES, Machine

# Where the model and QEMU see the run's directory. A socket's path has to be short.
RUN = "/run/lab"
SOCKET = f"{RUN}/nic.sock"
LINK_SOCKET = Path("/run/link/nics.sock")
CAPTURE = "/run/capture.pcap"
STATS_VERSION = 1
PATIENCE_S = 30


def fd_path(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


def read_counters(stats: Path) -> dict[str, int]:
    try:
        document = json.loads(stats.read_text())
        if document["version"] != STATS_VERSION:
            raise ValueError(f"version {document['version']} is not {STATS_VERSION}")
        counters: dict[str, int] = document["counters"]
        int(counters["stray_dma"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LabError(f"mlx5-model left no usable counters: {error!r}") from None
    return counters


@dataclass(frozen=True)
class Nic:
    process: "subprocess.Popen[bytes]"
    run: Path

    @property
    def log(self) -> str:
        return tail(self.run / "model.log")

    def check_alive(self) -> None:
        # bubblewrap reports a signal as 128 and its number.
        if status := self.process.poll():
            how = f"signal {status - 128}" if status > 128 else f"exit status {status}"
            raise LabError(f"mlx5-model failed with {how}", self.log)

    def finish(self) -> dict[str, int]:
        """Its counters, once QEMU has gone."""
        clock = FairClock()
        while not has_exited(self.process, 0.5):
            if clock.read() > PATIENCE_S:
                raise LabError("mlx5-model hung: it did not exit after QEMU", self.log)
        self.check_alive()
        counters = read_counters(self.run / "stats.json")
        if counters["stray_dma"]:
            raise Finding(f"the NIC made {counters['stray_dma']} stray DMA accesses", self.log)
        return counters


def _plug_in(sandbox: Sandbox, machine: Machine) -> tuple[Sandbox, list[str]]:
    """The sandbox and the model's arguments for whatever is on its port."""
    if machine.capture:
        return (replace(sandbox, readable={**sandbox.readable, CAPTURE: machine.capture}),
                ["--ethernet", CAPTURE])
    if link := machine.link:
        return (replace(sandbox, writable={**sandbox.writable,
                                           str(LINK_SOCKET.parent): link.directory}),
                ["--lid", str(link.number),
                 "--link-listen" if link.number == 1 else "--link-connect", str(LINK_SOCKET)])
    return sandbox, []


@contextmanager
def start_nic(sandbox: Sandbox, machine: Machine, run: Path, vram: Sequence[int]) -> Iterator[Nic]:
    sandbox, port = _plug_in(replace(sandbox, writable={RUN: run}), machine)
    command = sandbox.command(
        MODEL, "--socket", SOCKET, "--stats", f"{RUN}/stats.json",
        "--peer-route", TOPOLOGIES[machine.topology].peer_route,
        "--fault-scheme", machine.fault_scheme,
        *(argument for peer in vram for argument in ("--peer", fd_path(peer))),
        *port, *machine.model_arguments)
    with (run / "model.log").open("wb") as log, spawn(command, stdout=log, pass_fds=vram) as child:
        nic = Nic(child, run)
        clock = FairClock()
        while not (run / Path(SOCKET).name).exists():
            nic.check_alive()
            if child.poll() is not None or clock.read() > PATIENCE_S:
                raise LabError("mlx5-model did not open its socket", nic.log)
            time.sleep(0.02)
        yield nic
