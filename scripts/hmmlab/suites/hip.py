# SPDX-License-Identifier: GPL-2.0
"""The HIP back end compiles and links with Debian's hipcc. No AMD GPU runs it here."""

from collections.abc import Iterator
from functools import partial

from ..builds.lab import Lab
from ..builds.userspace import source_files
from ..host import sysroot
from ..host.sandbox import Sandbox
from ..support.files import mirror_files
from ..support.process import run_step
from ..testing.inputs import USERSPACE
from ..testing.results import Result
from ..testing.suite import Check, Context, succeeds

DEFAULT = False
ORDER = 190
INPUTS = USERSPACE

_SYSROOT = sysroot.Recipe("hip-sysroot", tuple("""
    hipcc libamdhip64-dev libhsa-runtime-dev g++ cmake ninja-build pkgconf libibverbs-dev
    libcli11-dev nlohmann-json3-dev libgtest-dev libgmock-dev libhwloc-dev libpci-dev libpcap-dev
""".split()))

_BUILD = """
cmake -S /repo/userspace -B /build -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-Werror \
    -DHMM_P2P_GPU_RUNTIME=hip -DHMM_P2P_MODEL=OFF -DHMM_P2P_TESTS=ON
ninja -C /build "$1" hmm-p2p-gpu-tests hmm-p2p-gpu-costs
"""


def _build(lab: Lab) -> list[Result]:
    root = sysroot.ensure(lab.cache, _SYSROOT, lab.settings.mirror)
    with lab.cache.scratch() as scratch:
        mirror_files(scratch / "repo", source_files(lab))
        (scratch / "build").mkdir()
        sandbox = Sandbox(root, {"/repo": scratch / "repo"}, {"/build": scratch / "build"})
        run_step("building the HIP back end", sandbox.script(_BUILD, lab.jobs),
                 lab.cache.log("hip"))
        return succeeds("it builds, and says why it finds no GPU",
                        sandbox.command("/build/bin/hmm-p2p-gpu-tests", "--gtest_filter=Survey.*"))


def checks(context: Context) -> Iterator[Check]:
    yield Check("build", partial(_build, context.lab))
