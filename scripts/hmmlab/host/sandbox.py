# SPDX-License-Identifier: GPL-2.0
"""Runs commands in a sysroot, under bubblewrap.

Directories appear at fixed paths, so ccache hits whatever the checkout and the cache are called.
Each sandbox has its own PID namespace and dies with the lab, even if the lab is killed.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..support.process import Command
from . import packages

ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin",
    "HOME": "/tmp",
    "KBUILD_BUILD_TIMESTAMP": "@0",
    "KBUILD_BUILD_USER": "lab",
    "KBUILD_BUILD_HOST": "lab",
}
_NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


def root_layout(sysroot: Path, at: str = "") -> list[str]:
    """Arguments that lay a sysroot out read-only, with room for mount points beside it."""
    arguments = []
    for name in ("usr", "etc", "var"):
        arguments += ["--ro-bind", str(sysroot / name), f"{at}/{name}"]
    for name in ("bin", "sbin", "lib", "lib64"):
        arguments += ["--symlink", f"usr/{name}", f"{at}/{name}"]
    return arguments


@dataclass(frozen=True)
class Sandbox:
    sysroot: Path
    readable: Mapping[str, Path] = field(default_factory=dict)
    writable: Mapping[str, Path] = field(default_factory=dict)
    directory: str = "/tmp"
    network: bool = False
    # Further arguments for bubblewrap, which come before the mounts above.
    layout: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)

    def command(self, *command: str | Path) -> Command:
        arguments = ["bwrap", "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--clearenv",
                     *root_layout(self.sysroot), "--dev", "/dev", "--proc", "/proc",
                     "--dir", "/tmp", "--chdir", self.directory, *self.layout]
        if not packages.is_root():
            arguments += ["--unshare-user", "--uid", "0", "--gid", "0"]
        environment = {**ENVIRONMENT, **self.environment}
        if self.network:
            for name in _NETWORK_FILES:
                arguments += ["--ro-bind-try", name, name]
            environment |= {name: os.environ[name] for name in _PROXY_VARIABLES
                            if name in os.environ}
        else:
            arguments.append("--unshare-net")
        for name, value in environment.items():
            arguments += ["--setenv", name, value]
        for inside, outside in self.readable.items():
            arguments += ["--ro-bind", str(outside), inside]
        for inside, outside in self.writable.items():
            arguments += ["--bind", str(outside), inside]
        return [*arguments, "--", *command]

    def script(self, text: str, *arguments: str | Path) -> Command:
        """A bash script that stops at its first failure. Variable text goes in the arguments."""
        return self.command("bash", "-euo", "pipefail", "-c", text, "script", *arguments)
