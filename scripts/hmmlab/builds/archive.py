# SPDX-License-Identifier: GPL-2.0
"""Single packages from the archive that the sysroot came from, verified by its apt."""

from pathlib import Path

from ..host.sandbox import Sandbox
from ..host.sysroot import SUITE
from ..support.process import run_step
from .lab import Lab

_DOWNLOAD = f"""
package=$1 suite=$2
sed -n "1s/ {SUITE} / $suite /p" /etc/apt/sources.list >sources.list
mkdir -p lists/partial archives/partial
options=(-o Dir::Etc::SourceList=/tmp/sources.list -o Dir::State::Lists=/tmp/lists
         -o Dir::Cache=/tmp -o APT::Sandbox::User=root)
apt-get "${{options[@]}}" update --error-on=any
apt-get "${{options[@]}}" download "$package"
echo unpacking ./*.deb
dpkg-deb --fsys-tarfile ./*.deb |"""


def fetch(lab: Lab, package: str, suite: str, unpack: str, out: Path) -> None:
    """unpack is a shell pipeline that reads the package's files as a tar, and fills /out."""
    with lab.cache.scratch() as scratch:
        sandbox = Sandbox(lab.sysroot, writable={"/out": out, "/tmp": scratch}, network=True)
        run_step(f"fetching {package}", sandbox.script(_DOWNLOAD + unpack, package, suite),
                 lab.cache.log(package))
