# SPDX-License-Identifier: GPL-2.0
"""Two guests, linked to each other and to nothing else.

The job runs in the first. The second serves guest/remote.py until its standard input closes.
"""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from ..builds.image import Image
from ..builds.lab import Lab
from ..host.cache import Cache
from ..support.errors import LabError
from .accelerator import accelerated
from .boot import Ending, GuestFailure, run_guest
from .job import Job
from .machine import Link, Machine
from .nic import LINK_SOCKET

_SERVE = ("on", "--serve")


class _Abandoned(Exception):
    """Ends one guest because the other has failed."""


def _run_pair(cache: Cache, image: Image, machine: Machine, job: Job) -> Ending:
    if not image.model:
        raise LabError("two guests need the NIC model")
    with ExitStack() as stack:
        directory = stack.enter_context(cache.scratch())
        one, two = (replace(machine, link=Link(number, directory,
                                               stack.enter_context(cable).fileno()))
                    for number, cable in enumerate(socket.socketpair(), 1))
        reading, writing = os.pipe()
        stack.enter_context(open(reading, "rb"))
        lifeline = stack.enter_context(open(writing, "wb"))
        first_is_over = threading.Event()

        def supervise_second() -> None:
            if first_is_over.is_set():
                raise _Abandoned

        def run_second() -> Ending:
            while not (directory / LINK_SOCKET.name).exists():
                if first_is_over.wait(0.05):
                    raise _Abandoned
            try:
                return run_guest(cache, image, two,
                                 replace(job, command=_SERVE, stdin=reading, stdout=job.stderr,
                                         supervise=supervise_second))
            except GuestFailure as failure:
                raise failure.told_as(f"lab2: {failure.cause}", failure.log) from None

        second = stack.enter_context(ThreadPoolExecutor(1)).submit(run_second)

        def supervise_first() -> None:
            if second.done():
                raise LabError(f"lab2 stopped early, with exit status {second.result().status}")

        try:
            first = run_guest(cache, image, one, replace(job, supervise=supervise_first))
            lifeline.close()
            counters = second.result().nic_counters
        finally:
            first_is_over.set()
    return replace(first, nic_counters={name: count + counters[name]
                                        for name, count in first.nic_counters.items()})


def run_guests(lab: Lab, image: Image, machine: Machine, job: Job) -> Ending:
    """One guest or a pair, as the machine says. A pair's NIC counters are added up."""
    machine = accelerated(lab, image, machine)
    return (_run_pair if machine.pair else run_guest)(lab.cache, image, machine, job)
