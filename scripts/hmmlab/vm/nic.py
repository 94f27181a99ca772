# SPDX-License-Identifier: GPL-2.0
"""The NIC model's process."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from ..builds.image import MODEL
from ..host.sandbox import Sandbox
from .machine import CONNECTX_5, TOPOLOGIES, Machine
from .model import Device, Model, fd_path, start_model

NIC = Device("NIC", MODEL, "nic.sock", "model.log", "stats.json")
LINK_SOCKET = Path("/run/link/nics.sock")
CAPTURE = "/run/capture.pcap"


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


def start_nic(sandbox: Sandbox, machine: Machine, run: Path, test_vram: Sequence[int],
              model_vram: Sequence[int]) -> AbstractContextManager[Model]:
    sandbox, port = _plug_in(sandbox, machine)
    return start_model(NIC, sandbox, [
        "--peer-route", TOPOLOGIES[machine.topology].peer_route,
        "--fault-scheme", machine.scheme,
        # A build given with --model may be older than these options.
        *(["--nic", machine.nic] if machine.nic != CONNECTX_5 else []),
        *(["--hostile", str(machine.hostile)] if machine.hostile is not None else []),
        *(argument for file in test_vram for argument in ("--peer", fd_path(file))),
        *(argument for file in model_vram for argument in ("--vfio-peer", fd_path(file))),
        *port, *machine.model_arguments], run, [*test_vram, *model_vram])
