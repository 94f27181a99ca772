# SPDX-License-Identifier: GPL-2.0
"""The NIC model's process."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ..builds.image import MODEL
from ..host.sandbox import Sandbox
from ..support.errors import LabError
from ..support.process import tail
from .job import Sink
from .machine import CONNECTX_5, TOPOLOGIES, Machine
from .model import Device, Model, fd_path, start_model

NIC = Device("NIC", MODEL, "nic.sock", "model.log", "stats.json")
LINK_SOCKET = Path("/run/link/nics.sock")
CAPTURE = "/run/capture.pcap"
_ABOUT_CAPTURE = f"{NIC.title}: {CAPTURE}: "


def _plug_in(sandbox: Sandbox, machine: Machine) -> tuple[Sandbox, list[str]]:
    """The sandbox and the model's arguments for whatever is on its port."""
    if machine.capture:
        return (replace(sandbox, readable={**sandbox.readable, CAPTURE: machine.capture}),
                ["--ethernet", CAPTURE,
                 *([] if machine.max_gap_s is None else ["--max-gap", str(machine.max_gap_s)])])
    if link := machine.link:
        return (replace(sandbox, writable={**sandbox.writable,
                                           str(LINK_SOCKET.parent): link.directory}),
                ["--lid", str(link.number),
                 "--link-listen" if link.number == 1 else "--link-connect", str(LINK_SOCKET)])
    return sandbox, []


def _about_capture(machine: Machine, run: Path) -> list[str]:
    """What the model has said of its capture, which it knows by another name than the user."""
    return [f"{machine.capture}: {line.removeprefix(_ABOUT_CAPTURE)}"
            for line in (run / NIC.log).read_text(errors="replace").splitlines()
            if line.startswith(_ABOUT_CAPTURE)]


@contextmanager
def start_nic(sandbox: Sandbox, machine: Machine, run: Path, test_vram: Sequence[int],
              model_vram: Sequence[int], stderr: Sink) -> Iterator[Model]:
    sandbox, port = _plug_in(sandbox, machine)
    starting = start_model(NIC, sandbox, [
        "--peer-route", TOPOLOGIES[machine.topology].peer_route,
        "--fault-scheme", machine.scheme,
        # A build given with --model may be older than these options.
        *(["--nic", machine.nic] if machine.nic != CONNECTX_5 else []),
        *(["--hostile", str(machine.hostile)] if machine.hostile is not None else []),
        *(argument for file in test_vram for argument in ("--peer", fd_path(file))),
        *(argument for file in model_vram for argument in ("--vfio-peer", fd_path(file))),
        *port, *machine.model_arguments], run, [*test_vram, *model_vram])
    with ExitStack() as stack:
        try:
            model = stack.enter_context(starting)
        except LabError:
            # One that has accepted its capture and then failed has said something else last.
            said = _about_capture(machine, run)
            if said and tail(run / NIC.log).splitlines()[-1].startswith(_ABOUT_CAPTURE):
                raise LabError(said[-1]) from None
            raise
        for line in _about_capture(machine, run):
            stderr(os.fsencode(f"lab: {line}\n"))
        yield model
