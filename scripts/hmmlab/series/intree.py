# SPDX-License-Identifier: GPL-2.0
"""Makes patches that add testgpu and the kselftests to a kernel tree."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from ..host.settings import SELFTESTS, TESTGPU
from ..support.errors import LabError
from ..support.files import File, FileSet, read_files, write_files
from ..support.git import Git
from .patches import Patch, Series

DRIVER = "lib/testgpu"
TESTS = "tools/testing/selftests/hmm_p2p"

_DRIVER_MESSAGE = """lib: add a test GPU driver with device private memory

The pages of test_hmm are scattered RAM behind no PCI device, so it cannot
declare an alias. Add a driver that treats the BAR of QEMU's ivshmem-plain
as VRAM, migrates process memory into it, and imports the aliases of another
instance."""
_TESTS_MESSAGE = """selftests: add tests for aliases of device private pages

Check what hmm_range_fault() reports to an importer, and where the pages are
afterwards. The tests need no NIC, and skip without testgpu."""

# The file, the line to go before, and the text to put there.
_DRIVER_HOOKS = [
    ("lib/Kconfig.debug", "config TEST_HMM\n", f'source "{DRIVER}/Kconfig"\n\n'),
    ("lib/Makefile", "obj-$(CONFIG_TEST_HMM) ", "obj-$(CONFIG_TESTGPU) += testgpu/\n"),
]
_TESTS_HOOKS = [
    ("tools/testing/selftests/Makefile", "TARGETS += intel_pstate\n", "TARGETS += hmm_p2p\n"),
]


def with_tests(series: Series, repository: Path, tree: Path) -> Series:
    patched = series.applied_to(tree)
    authorship = re.search(rb"^From: .*?^Date: [^\n]*\n", series.patches[-1].text, re.M | re.S)
    if not authorship:
        raise LabError(f"{series.patches[-1].name} has no From and Date lines")
    patches = list(series.patches)
    for source, target, hooks, message in [(TESTGPU, DRIVER, _DRIVER_HOOKS, _DRIVER_MESSAGE),
                                           (SELFTESTS, TESTS, _TESTS_HOOKS, _TESTS_MESSAGE)]:
        if (tree / target).exists():
            raise LabError(f"{tree} already has {target}")
        before = {name: patched.get(name) or File.read(tree / name) for name, _, _ in hooks}
        after = {f"{target}/{name}": file
                 for name, file in read_files(repository / source, ".").items()}
        for name, anchor, addition in hooks:
            old = before[name]
            if not old or f"\n{anchor}".encode() not in old.content:
                raise LabError(f"the tests do not fit {tree}: {name} lacks {anchor.strip()!r}")
            after[name] = File(old.content.replace(f"\n{anchor}".encode(),
                                                   f"\n{addition}{anchor}".encode(), 1))
        head = (b"From " + b"0" * 40 + b" Mon Sep 17 00:00:00 2001\n" + authorship[0]
                + f"Subject: [PATCH] {message}\n\nAssisted-by: LLM\n---\n".encode())
        patches.append(Patch(f"the patch that adds {target}", head + _difference(before, after)))
    return replace(series, patches=patches)


def _difference(before: FileSet, after: FileSet) -> bytes:
    with tempfile.TemporaryDirectory(prefix="hmm-p2p-") as name:
        git = Git(Path(name), user_configuration=False)
        git.run("init")
        trees = []
        for files in (before, after):
            write_files(git.directory, files)
            git.run("add", "--force", ".")
            trees.append(git.text("write-tree"))
        return git.run("diff", "--stat", "--patch", *trees)
