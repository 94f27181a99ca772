# SPDX-License-Identifier: GPL-2.0
"""Debian trees that hold the compilers, QEMU and the guest's user space."""

import getpass
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..support.errors import LabError
from ..support.files import digest
from ..support.process import Command, run_step
from . import packages
from .cache import Cache

SUITE = "trixie"
BACKPORTS = f"{SUITE}-backports"
TESTING = "forky"
RDMA_CORE_TESTS = "/usr/share/doc/rdma-core/tests"

_BUILD_PACKAGES = """
    gcc g++ make cmake ninja-build ccache pkgconf git xz-utils bc bison flex kmod python3
    libelf-dev libssl-dev libibverbs-dev libcli11-dev nlohmann-json3-dev libgtest-dev libgmock-dev
    libhwloc-dev libpci-dev libpcap-dev libnuma-dev libopenmpi-dev libucx-dev
""".split()
_GUEST_PACKAGES = """
    rdma-core ibverbs-utils ibverbs-providers python3-pyverbs perftest ucx-utils openmpi-bin
    rdmacm-utils libfabric-bin python3-scapy iproute2 procps pciutils mount util-linux passwd strace
    ca-certificates
""".split()


@dataclass(frozen=True)
class Recipe:
    name: str
    packages: tuple[str, ...]
    # Shell commands, run inside the finished tree.
    finish: tuple[str, ...] = ()
    suite: str = SUITE

    @property
    def key(self) -> str:
        return digest(self.suite, *sorted(self.packages), *self.finish)


MAIN = Recipe(
    "sysroot",
    (*_BUILD_PACKAGES,
     *(f"{name}/{BACKPORTS}"
       for name in ("qemu-system-x86", "qemu-system-common", "qemu-system-data", "seabios")),
     *_GUEST_PACKAGES),
    ("mkdir -p /usr/lib/modules",
     "echo 127.0.0.1 localhost lab >/etc/hosts",
     "useradd --uid 1000 --no-create-home --home-dir /tmp --shell /bin/bash user",
     f"gunzip -r {RDMA_CORE_TESTS}",
     f"python3 -m compileall -q {RDMA_CORE_TESTS}"),
)

# A root for guests alone, with the libraries of the programs that are built in the main tree.
TESTING_GUEST = replace(MAIN, name="testing-sysroot", suite=TESTING, packages=(
    *_GUEST_PACKAGES, "kmod", "python3", "libhwloc15", "libpci3", "libpcap0.8t64", "libnuma1"))
GUEST_ROOTS = {SUITE: MAIN, TESTING: TESTING_GUEST}

# From version 22, clang-tidy skips system headers and takes about half the time.
CHECKS = Recipe(
    "checks-sysroot",
    (*_BUILD_PACKAGES,
     *"""clang-format clang-tidy-22 flake8 mypy shellcheck sparse perl python3-ply python3-git
         gcc-aarch64-linux-gnu""".split()),
)


def with_packages(names: Sequence[str], suite: str = SUITE) -> Recipe:
    """A guest's tree and these packages. Nothing is built in it, so it rebuilds nothing."""
    plain = GUEST_ROOTS[suite]
    if not set(names) - set(plain.packages):
        return plain
    return replace(plain, name="guest-sysroot", packages=tuple({*plain.packages, *names}))


# Keeps the first source, whichever mirror mmdebstrap chose, and adds that mirror's backports.
_ADD_BACKPORTS = f"""sed -i -n '1{{p;s/ {SUITE} / {BACKPORTS} /p}}' "$1/etc/apt/sources.list" """

# Passes the signal that the lab's death causes on to all of mmdebstrap's processes.
_SUPERVISED = """
trap 'trap "" TERM; kill 0; wait; exit 143' TERM
target=$1; shift
{} &
wait $!
"""
# An unprivileged mmdebstrap writes files that its user does not own, so its tree comes as a tar.
_AS_ROOT = '"$@"'
_AS_USER = '"$@" | tar -x -C "$target" --no-same-owner --exclude="./dev/*"'


def ensure(cache: Cache, recipe: Recipe, mirror: str | None) -> Path:
    packages.install(packages.missing_packages())
    return cache.product(recipe.name, recipe.key,
                         lambda target: _bootstrap(cache, recipe, mirror, target), keep=2)


def _bootstrap(cache: Cache, recipe: Recipe, mirror: str | None, target: Path) -> None:
    if mirror and not re.fullmatch(r"\w[\w+]*:/\S+", mirror):
        raise LabError(f"the mirror must be the URL of a Debian archive, not {mirror!r}")
    _require_subordinate_ids()
    hooks = [f"--customize-hook=chroot \"$1\" sh -c '{command}'" for command in recipe.finish]
    command: Command = [
        "mmdebstrap", "--mode=unshare", "--variant=apt", "--architectures=amd64", "--verbose",
        "--dpkgopt=force-unsafe-io", f"--include={','.join(sorted(recipe.packages))}",
        *([f"--setup-hook={_ADD_BACKPORTS}"] if recipe.suite == SUITE else []), *hooks,
        *(f"--aptopt={option}" for option in packages.apt_options()),
        recipe.suite, target if packages.is_root() else "-", *([mirror] if mirror else [])]
    script = _SUPERVISED.format(_AS_ROOT if packages.is_root() else _AS_USER)
    run_step(f"making the Debian {recipe.suite} {recipe.name}",
             ["setpriv", "--pdeathsig=TERM", "bash", "-o", "pipefail", "-c", script, "bootstrap",
              target, *command],
             cache.log(recipe.name))


def _require_subordinate_ids() -> None:
    if packages.is_root():
        return
    user = getpass.getuser()
    table = Path("/etc/subuid")
    lines = table.read_text().splitlines() if table.exists() else []
    if not any(line.split(":")[0] in (user, str(os.getuid())) for line in lines):
        raise LabError(f"mmdebstrap needs subordinate ids for {user}; add them with: sudo usermod "
                       f"--add-subuids 100000-165535 --add-subgids 100000-165535 {user}")
