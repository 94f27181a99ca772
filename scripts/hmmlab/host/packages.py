# SPDX-License-Identifier: GPL-2.0
"""The few packages that the lab needs on the host."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..support.errors import LabError
from ..support.process import capture
from ..support.progress import say

PROGRAMS = {"bwrap": "bubblewrap", "git": "git", "mmdebstrap": "mmdebstrap"}
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def is_root() -> bool:
    return os.geteuid() == 0


def missing_packages() -> list[str]:
    programs = PROGRAMS if is_root() else {**PROGRAMS, "newuidmap": "uidmap"}
    missing = [package for program, package in programs.items() if not shutil.which(program)]
    return missing if KEYRING.exists() else [*missing, "debian-archive-keyring"]


def not_installed(packages: Sequence[str]) -> list[str]:
    if not shutil.which("dpkg-query"):
        return list(packages)
    _, listing = capture(["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"])
    return [package for package in packages if f"{package} installed" not in listing.splitlines()]


def install(missing: Sequence[str]) -> None:
    if not missing:
        return
    names = " ".join(missing)
    if not shutil.which("apt-get"):
        raise LabError(f"install your distribution's equivalents of these packages: {names}")
    if not is_root():
        raise LabError(f"packages are missing; install them with: sudo apt-get install {names}")
    say(f"installing {names}")
    for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *missing]):
        done = subprocess.run(["apt-get", *arguments], stdin=subprocess.DEVNULL, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
    if done.returncode:
        raise LabError(f"could not install {names}", done.stdout)


def apt_options() -> list[str]:
    """How the host's apt reaches its archive, as lines of apt.conf."""
    if not shutil.which("apt-config"):
        return []
    keys = ["http::Proxy", "https::Proxy", "Check-Valid-Until", "Check-Date"]
    _, output = capture(["apt-config", "dump", "--no-empty", *(f"Acquire::{key}" for key in keys)])
    return ['Acquire::Retries "3";',
            *(line for line in output.splitlines() if line.startswith("Acquire::"))]
