# SPDX-License-Identifier: GPL-2.0
"""What docs/debugging.md promises a kernel developer, tried through the command line."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..builds.base import kernel_base
from ..builds.kernel import kernel
from ..builds.lab import Lab
from ..builds.patching import fitted
from ..host.sandbox import Sandbox
from ..host.sysroot import SUITE
from ..support.errors import LabError
from ..support.files import File, FileSet, remove_tree, write_files
from ..support.process import Command, capture, check, has_exited, spawn, tail
from ..testing.inputs import KSELFTESTS, USERSPACE
from ..testing.results import Result, last_lines, verdict
from ..testing.suite import Check, Context, bash

DEFAULT = False
ORDER = 118
INPUTS = (*KSELFTESTS, *USERSPACE, "scripts/lab", "scripts/hmmlab")

_AS_USER = "setpriv --reuid user --regid user --clear-groups"
_IN_GUEST = {
    "run_kselftest.sh runs a test": (
        "/opt/selftests/run_kselftest.sh -t hmm_p2p:trace", r"^ok 1 selftests: hmm_p2p: trace$"),
    "a program builds against the library": (
        "g++ -std=c++20 /repo/userspace/examples/loopback/loopback.cpp -lhmm_p2p -libverbs -lmlx5 "
        "&& ./a.out", r"^intact$"),
    "an ordinary user reaches GPU memory": (
        f"{_AS_USER} hmm-p2p run -- hmm-p2p-loopback", "0 pages migrated to RAM, 512 of 512 pages"),
}
_GDB_STEPS = ("break hmm_range_fault", "continue", "print *range", "up", "delete", "detach")


def _lab(lab: Lab, *arguments: str | Path) -> Command:
    settings = lab.settings
    return [sys.executable, settings.repository / "scripts/lab", arguments[0],
            *([f"--mirror={settings.mirror}"] if settings.mirror else []),
            *([f"--kernel-source={settings.kernel_source}"] if settings.kernel_source else []),
            *arguments[1:]]


def _says(name: str, status: int, output: str, pattern: str) -> Result:
    return verdict(name, not status and bool(re.search(pattern, output, re.M)), last_lines(output))


def _guest(context: Context) -> list[Result]:
    done = context.guest(bash('for step; do echo "== step"; bash -c "$step"; done',
                              *(command for command, _ in _IN_GUEST.values())))
    outputs = done.output.split("== step\n")[1:] + [""] * len(_IN_GUEST)
    return [_says(name, done.status, output, pattern)
            for (name, (_, pattern)), output in zip(_IN_GUEST.items(), outputs)]


def _package(lab: Lab) -> list[Result]:
    kernel(lab, "patched").with_testgpu()
    status, output = capture(_lab(lab, "vm", "--package", "gdb", "--", "gdb", "--version"))
    return [_says("the package is there", status, output, "^GNU gdb"),
            verdict("no kernel is built", "patched kernel" not in output, output)]


def _config(lab: Lab) -> list[Result]:
    with lab.cache.scratch() as scratch:
        write_files(scratch, {"good": File(b"CONFIG_DUMMY=m\n"),
                              "bad": File(b"CONFIG_NO_SUCH_OPTION=y\n")})
        refused, why = capture(_lab(lab, "vm", "--config", scratch / "bad", "--", "true"))
        status, output = capture(_lab(lab, "vm", "--config", scratch / "good", "--",
                                      *bash("modprobe dummy; lsmod")))
    return [_says("the module loads", status, output, "^dummy "),
            _says("an unknown option is named", refused != 1, why, "^CONFIG_NO_SUCH_OPTION=y")]


def _gdb(lab: Lab) -> list[Result]:
    root = lab.sysroot_with(["gdb"], SUITE)
    with lab.cache.scratch() as scratch, (scratch / "log").open("wb") as log, spawn(
            _lab(lab, "vm", "--gdb", "--", "hmm-p2p", "run", "--", "hmm-p2p-loopback"),
            stdout=log, stderr=subprocess.STDOUT) as guest:
        while not (script := re.search(r"gdb -x '?(.*?)'?$", tail(scratch / "log"), re.M)):
            if has_exited(guest, 0.5):
                raise LabError("the guest did not wait for gdb", tail(scratch / "log"))
        sandbox = Sandbox(root, writable={str(lab.cache.top): lab.cache.top})
        status, output = capture(sandbox.command(
            "timeout", "1800", "gdb", "--batch", "-x", script[1],
            *(word for step in _GDB_STEPS for word in ("-ex", step))))
        while not status and not has_exited(guest, 0.5):
            pass
        return [_says("gdb stops there, and shows the source", status, output,
                      r"Breakpoint \d+, hmm_range_fault \(.* at \S*mm/hmm.c:\d+\n\d+\t(?!in )"),
                _says("so it does for the caller, in a module", status, output,
                      r"^#1 +0xffffffffa.* at \S+\.c:\d+\n\d+\t.*hmm_range_fault\("),
                _says("types are known", status, output, "dma_dev = "),
                _says("the guest runs on", guest.returncode, tail(scratch / "log"), "^intact$")]


def _source_with(lab: Lab, name: str, changes: FileSet) -> Path:
    """At a fixed path, so that the lab's builds from it are incremental."""
    tree = lab.cache.work("developer") / name
    remove_tree(tree)
    check(["cp", "-al", kernel_base(lab).path, tree], "could not link the kernel source")
    write_files(tree, changes)
    return tree


def _passes_kselftests(lab: Lab, tree: Path, suite: str, says: str) -> list[Result]:
    status, output = capture(_lab(lab, "test", "--kernel-source", tree, suite))
    return [_says(suite, status, output, r"^[1-9]\d* passed, 0 failed"),
            _says("the lab says what it did", 0, output, says)]


def _upstream_fix(lab: Lab) -> list[Result]:
    """A source with the first fix in other words: its own, or ours with `start` for `addr`."""
    base, first = kernel_base(lab).path, lab.series.patches[0]
    theirs = replace(lab.series, patches=[] if first in fitted(lab).skipped else [
        replace(first, text=first.text.replace(b"((addr & ~PMD_MASK)", b"((start & ~PMD_MASK)"))])
    tree = _source_with(lab, "upstream-fix", theirs.applied_to(base))
    return _passes_kselftests(lab, tree, "kselftests:switch", f"skipping {first.name}")


def _patched_source(lab: Lab) -> list[Result]:
    tree = _source_with(lab, "patched", fitted(lab).changes)
    return _passes_kselftests(lab, tree, "debug:kselftests", "already has the series")


def checks(context: Context) -> Iterator[Check]:
    yield Check("guest", partial(_guest, context))
    for name, run in [("package", _package), ("config", _config), ("gdb", _gdb),
                      ("upstream-fix", _upstream_fix), ("patched-source", _patched_source)]:
        yield Check(name, partial(run, context.lab))
