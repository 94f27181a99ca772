# SPDX-License-Identifier: GPL-2.0
"""The programs on kselftest's harness: ours, and the kernel's hmm-tests."""

from pathlib import Path

from ..host.settings import SELFTESTS
from ..support.files import digest, digest_files, write_files
from ..support.process import run_step
from .base import kernel_base
from .kernel import Kernel, testgpu_interface
from .lab import Lab

_BUILD_OURS = """
make -C /repo/selftests "$1" KDIR=/src OUTPUT=/out CC="ccache gcc"
make -s -C /repo/selftests --no-print-directory KDIR=/src OUTPUT=/out COLLECTION=hmm_p2p \\
    emit_tests >/out/kselftest-list.txt
cd /out
cut -d: -f2 kselftest-list.txt >programs
mkdir hmm_p2p
xargs -a programs ln -t hmm_p2p
cp /repo/selftests/settings hmm_p2p
cp -r /src/tools/testing/selftests/{run_kselftest.sh,kselftest} .
"""
# The harness's time limits suit hardware. An emulated guest on a busy host gets ten times as long.
_BUILD_HMM_TESTS = """
cd /src/tools/testing/selftests
sed 's/t->timeout \\* 1000/& * 10/' kselftest_harness.h >/tmp/kselftest_harness.h
grep -qF '1000 * 10' /tmp/kselftest_harness.h || { echo "found no time limit to extend"; exit 1; }
for name in hmm-tests vm_util hugepage_settings; do
    ccache gcc -O1 -D_GNU_SOURCE= -I/tmp -I. -I/src -isystem /src/tools/include/uapi \\
        -c "mm/$name.c" -o "/tmp/$name.o"
done
gcc /tmp/*.o -lpthread -lm -o /out/hmm-tests
"""


def ours(lab: Lab) -> Path:
    """The programs, a file `programs` that lists them, and the kernel's run_kselftest.sh."""
    base = kernel_base(lab)
    sources = {**lab.sources(SELFTESTS), **testgpu_interface(lab)}

    def build(out: Path) -> None:
        with base.held(lab) as source, lab.cache.scratch() as scratch:
            write_files(scratch, sources)
            sandbox = lab.builder({"/src": source, "/repo": scratch}, {"/out": out})
            run_step("building the kselftests", sandbox.script(_BUILD_OURS, lab.jobs),
                     lab.cache.log("selftests"))

    key = digest(lab.sysroot.name, base.revision, digest_files(sources), _BUILD_OURS)
    return lab.cache.product("selftests", key, build)


def hmm_tests(kernel: Kernel) -> Path:
    lab = kernel.lab

    def build(out: Path) -> None:
        with kernel.source() as source:
            run_step("building hmm-tests",
                     lab.builder({"/src": source}, {"/out": out}).script(_BUILD_HMM_TESTS),
                     lab.cache.log("hmm-tests"))

    changes = {name: file for name, file in kernel.changes.items()
               if name.startswith(("tools/", "lib/test_hmm"))}
    key = digest(lab.sysroot.name, kernel_base(lab).revision, digest_files(changes),
                 _BUILD_HMM_TESTS)
    return lab.cache.product("hmm-tests", key, build)
