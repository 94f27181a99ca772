# SPDX-License-Identifier: GPL-2.0
"""lab demo"""

import argparse
import sys

from ..builds.base import kernel_base
from ..builds.image import build_image
from ..builds.kernel import kernel
from ..builds.lab import Lab
from ..support.progress import say
from ..vm.boot import run_guest
from ..vm.job import Job, sink
from ..vm.machine import Machine

HELP = "set up, build, boot, and compare ib_write_bw with and without the series' direct path"
TIMEOUT_S = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    del parser


def run(lab: Lab, _options: argparse.Namespace) -> int:
    image = build_image(kernel(lab, "patched"), frozenset({"model", "tools", "testgpu"}))
    say(f"booting Linux {kernel_base(lab).version} with {len(lab.series.patches)} patches")
    job = Job(["hmm-p2p", "bench", "--preset", "demo"], sink(sys.stdout), sink(sys.stderr),
              timeout_s=TIMEOUT_S)
    return run_guest(lab.cache, image, Machine(), job).status
