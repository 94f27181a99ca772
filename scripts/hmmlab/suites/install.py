# SPDX-License-Identifier: GPL-2.0
"""Installs HEAD from a clone with the host's own compiler, and from its .deb, and uses both.

It first installs on the host the packages that the manual names.
"""

import re
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..builds.base import kernel_base
from ..host import packages
from ..support.git import Git
from ..support.process import run_step
from ..testing.inputs import KERNEL
from ..testing.results import Result, last_lines, verdict
from ..testing.suite import Check, Context, bash, succeeds

DEFAULT = False
ORDER = 117
INPUTS = KERNEL
_MANUAL = "docs/install.md"

# Leaves the prefixes $1/cmake/usr and $1/deb/usr, and nothing of the clone but the example,
# and the files that the first release stored.
_INSTALL = """
cd "$1"
git clone --quiet "$2" clone
cmake -S clone/userspace -B build -DHMM_P2P_KERNEL_SOURCE="$3"
cmake --build build "$4"
cmake --install build --prefix "$PWD/cmake/usr"
cpack --config build/CPackConfig.cmake -B package
dpkg-deb --extract package/hmm-p2p_*.deb deb
dpkg-deb --field package/hmm-p2p_*.deb Depends | grep -w ibverbs-providers
dpkg-deb --field package/hmm-p2p_*.deb Depends | grep libnl-3
cp -r clone/userspace/examples/loopback .
mkdir released
for tool in bench doctor; do
    cp -r clone/userspace/cli/$tool/tests/samples/released released/$tool
done
rm -rf clone build
"""

_USE_ON_HOST = """
cd "$1"
"$2/bin/hmm-p2p" --version
"$2/bin/mlx5-model" --version
"$2/bin/amdgpu-model" --version
for page in mlx5-model amdgpu-model hmm-p2p hmm-p2p-status hmm-p2p-stream; do
    grep -q '^.TH' "$2/share/man/man1/$page.1"
done
for file in released/bench/*.json; do
    "$2/bin/hmm-p2p" bench report "$file" --plots plots | grep 'pages migrated to RAM'
done
for file in released/doctor/*.json; do
    "$2/bin/hmm-p2p" doctor --from "$file" --json | grep '"verdict"'
done
rm -rf loopback/build
cmake -S loopback -B loopback/build -DCMAKE_PREFIX_PATH="$2"
cmake --build loopback/build
cp loopback/build/loopback "$2/bin"
"""

# `run` works only if it finds its preloaded library.
_USE_IN_GUEST = """
PATH=/opt/installed/bin:$PATH
test "$(loopback)" = intact
hmm-p2p run -- loopback 2>&1 | grep '0 pages migrated to RAM, 512 of 512 pages on the GPU'
hmm-p2p status --json | grep '"regions"'
"""


def _use(context: Context, name: str, top: Path) -> list[Result]:
    prefix = top / name / "usr"
    results = succeeds(f"{name}: on the host", bash(_USE_ON_HOST, str(top), str(prefix)))
    done = context.guest(bash(_USE_IN_GUEST), parts=frozenset({"testgpu"}),
                         directories={"/opt/installed": prefix}, model=prefix / "bin/mlx5-model")
    return [*results, verdict(f"{name}: in a guest", done.status == 0, last_lines(done.output))]


def _packages(manual: str) -> list[str]:
    lines = re.findall(r"^sudo apt install (\w.*)", manual.replace("\\\n", ""), re.MULTILINE)
    return " ".join(lines).split()


def _run(context: Context) -> list[Result]:
    lab = context.lab
    packages.install(packages.not_installed(
        _packages((lab.settings.repository / _MANUAL).read_text())))
    with lab.cache.scratch() as top:
        ccache = (["CMAKE_CXX_COMPILER_LAUNCHER=ccache", f"CCACHE_DIR={lab.cache.ccache}",
                   f"CCACHE_BASEDIR={top}"] if shutil.which("ccache") else [])
        with kernel_base(lab).held(lab) as source:
            run_step("building and packaging a clone",
                     ["env", *ccache, *bash(_INSTALL, str(top), lab.settings.repository.as_uri(),
                                            str(source), lab.jobs)],
                     lab.cache.log("install"))
        return [result for name in ("cmake", "deb") for result in _use(context, name, top)]


def checks(context: Context) -> Iterator[Check]:
    git = Git(context.lab.settings.repository)
    head = git.text("rev-parse", "HEAD^{tree}") if git.succeeds("rev-parse", "HEAD") else ""
    yield Check("host", partial(_run, context), parameters=head)
