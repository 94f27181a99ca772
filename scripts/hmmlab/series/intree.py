# SPDX-License-Identifier: GPL-2.0
"""Makes patches that add testgpu and the kselftests to a kernel tree."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..host.settings import SELFTESTS, TESTGPU
from ..support.errors import LabError
from ..support.files import File, FileSet, read_files, write_files
from ..support.git import Git
from .patches import Patch, Series
from .portability import plain_driver, plain_tests

DRIVER = "lib/testgpu"
TESTS = "tools/testing/selftests/hmm_p2p"

# The whole driver in one mail would be too long for the lists.
_INTERFACE = "testgpu_uapi.h"
_INTERFACE_MESSAGE = """lib: add the interface of a test GPU driver

The selftests for aliases need a GPU whose memory they can fill, move and
import at will. Define its ioctls. The driver follows."""
_DRIVER_MESSAGE = """lib: add a test GPU driver with device private memory

The pages of test_hmm are scattered RAM behind no PCI device, so it cannot
declare an alias. Add a driver that treats the BAR of QEMU's ivshmem-plain
as VRAM, migrates process memory into it, and imports the aliases of another
instance."""
_RIG_MESSAGE = """selftests: add tests for the test GPU driver

The tests for aliases trust testgpu to say where a page is and what it
holds. Check the driver first, and add the helpers that both kinds of test
use. The tests skip without testgpu."""
_TESTS_MESSAGE = """selftests: add tests for aliases of device private pages

Check what hmm_range_fault() reports to an importer, and where the pages
are afterwards. The tests need no NIC, and skip without testgpu."""

# The file, the line to go before, and the text to put there.
_Hooks = Sequence[tuple[str, str, str]]
_INTERFACE_HOOKS: _Hooks = [("MAINTAINERS", "F:\tmm/hmm*\n", f"F:\t{DRIVER}/\n")]
_DRIVER_HOOKS: _Hooks = [
    ("lib/Kconfig.debug", "config TEST_HMM\n", f'source "{DRIVER}/Kconfig"\n\n'),
    ("lib/Makefile", "obj-$(CONFIG_TEST_HMM) ", "obj-$(CONFIG_TESTGPU) += testgpu/\n"),
]
_TESTS_HOOKS: _Hooks = [
    ("MAINTAINERS", "F:\ttools/testing/selftests/mm/*hmm*\n", f"F:\t{TESTS}/\n"),
    ("tools/testing/selftests/Makefile", "TARGETS += intel_pstate\n", "TARGETS += hmm_p2p\n"),
]


def with_tests(series: Series, repository: Path, tree: Path, *, portable: bool = False) -> Series:
    """A portable testgpu also builds on a kernel that lacks some of the series."""
    authorship = re.search(rb"^From: .*?^Date: [^\n]*\n", series.patches[-1].text, re.M | re.S)
    if not authorship:
        raise LabError(f"{series.patches[-1].name} has no From and Date lines")
    for target in (DRIVER, TESTS):
        if (tree / target).exists():
            raise LabError(f"{tree} already has {target}")
    driver = read_files(repository / TESTGPU, ".")
    driver = driver if portable else plain_driver(driver)
    tests = plain_tests(read_files(repository / SELFTESTS, "."))
    steps = [(DRIVER, {_INTERFACE: driver[_INTERFACE]}, _INTERFACE_HOOKS, _INTERFACE_MESSAGE),
             (DRIVER, driver, _DRIVER_HOOKS, _DRIVER_MESSAGE),
             (TESTS, _with_one_program(tests, "driver"), _TESTS_HOOKS, _RIG_MESSAGE),
             (TESTS, tests, [], _TESTS_MESSAGE)]
    state, patches = dict(series.applied_to(tree)), list(series.patches)
    for target, files, hooks, message in steps:
        after = {f"{target}/{name}": file for name, file in files.items()}
        before = {name: state.get(name) or File.read(tree / name)
                  for name in [*after, *(name for name, _, _ in hooks)]}
        for name, anchor, addition in hooks:
            old = before[name]
            if not old or f"\n{anchor}".encode() not in old.content:
                raise LabError(f"the tests do not fit {tree}: {name} lacks {anchor.strip()!r}")
            after[name] = File(old.content.replace(f"\n{anchor}".encode(),
                                                   f"\n{addition}{anchor}".encode(), 1))
        head = (b"From " + b"0" * 40 + b" Mon Sep 17 00:00:00 2001\n" + authorship[0]
                + f"Subject: [PATCH] {message}\n\nAssisted-by: LLM\n---\n".encode())
        patches.append(Patch(f"the patch {message.splitlines()[0]!r}",
                             head + _difference(before, after)))
        state |= after
    return replace(series, patches=patches)


def _with_one_program(tests: Mapping[str, File], program: str) -> dict[str, File]:
    """All of the kselftests in one mail would be too long to review."""
    makefile = tests["Makefile"].content.decode()
    listing = re.search(r"^TEST_GEN_PROGS := ((?:.*\\\n)*.*)", makefile, re.MULTILINE)
    if not listing or program not in (programs := listing[1].split()):
        raise LabError(f"TEST_GEN_PROGS in {SELFTESTS}/Makefile does not name {program}")
    later = set(programs) - {program}
    ignored = [line for line in tests[".gitignore"].content.decode().splitlines(keepends=True)
               if line.strip("/\n") not in later]
    return {**{name: file for name, file in tests.items() if name.removesuffix(".c") not in later},
            "Makefile": File(makefile.replace(listing[0], f"TEST_GEN_PROGS := {program}").encode()),
            ".gitignore": File("".join(ignored).encode())}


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
