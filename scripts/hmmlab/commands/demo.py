# SPDX-License-Identifier: GPL-2.0
"""lab demo"""

import argparse
import sys

from ..builds.image import build_image
from ..builds.kernel import kernel
from ..builds.lab import Lab
from ..builds.patching import description
from ..builds.userspace import Userspace
from ..support.pool import side_by_side
from ..support.progress import say
from ..vm.accelerator import accelerated
from ..vm.boot import run_guest
from ..vm.job import Job, sink
from ..vm.machine import Machine
from .vm import add_gpu_argument

HELP = "set up, build, boot, and compare ib_write_bw with and without the series' direct path"
TIMEOUT_S = 600
_SCRIPT = "hmm-p2p bench --preset demo && echo && checked-write"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gpu_argument(parser)


def run(lab: Lab, options: argparse.Namespace) -> int:
    patched, programs = kernel(lab, "patched").for_gpu(options.gpu), frozenset({"model", "tools"})
    # Each build has stretches that use one CPU.
    with side_by_side([patched.with_testgpu, Userspace(lab, programs).installed],
                      min(2, lab.settings.jobs)) as builds:
        list(builds)
    image = build_image(patched, programs | {"testgpu"})
    machine = accelerated(lab, image, Machine())
    say(f"booting {description(lab)}, under {machine.accelerator.upper()}")
    job = Job(["sh", "-c", _SCRIPT], sink(sys.stdout), sink(sys.stderr), timeout_s=TIMEOUT_S)
    return run_guest(lab.cache, image, machine, job).status
