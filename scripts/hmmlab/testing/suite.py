# SPDX-License-Identifier: GPL-2.0
"""What a suite is made of.

A suite is a module in suites/ whose docstring describes it, and which defines

    DEFAULT: bool       whether `lab test` runs it unasked
    ORDER: int          lower runs earlier
    INPUTS: tuple       the paths in the repository on which its results depend; see ledger.py
    def checks(context: Context) -> Iterator[Check]
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

from ..builds.image import ALL_PARTS, build_image
from ..builds.kernel import DEFAULT_GPU, Kernel, kernel
from ..builds.lab import Lab
from ..host.settings import PACKAGE
from ..host.sysroot import SUITE
from ..support.errors import LabError
from ..support.process import Command, capture
from ..support.progress import report
from ..vm.boot import GuestFailure
from ..vm.job import Job
from ..vm.machine import Machine
from ..vm.pair import run_guests
from . import parsers
from .results import Result, last_lines, matches, verdict, with_status


@dataclass(frozen=True)
class Check:
    """The unit that a user can select, as SUITE:NAME. Typically one guest or one program."""

    name: str
    run: Callable[[], Sequence[Result]]
    # False leaves a check of a default suite to `lab test all`.
    default: bool = True
    # What the result depends on beyond the suite's inputs.
    parameters: str = ""

    @property
    def suite(self) -> str:
        return self.name.partition(":")[0]


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    nic_counters: Mapping[str, int] = field(default_factory=dict)
    gpu_counters: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    lab: Lab
    variant: str = "patched"
    # Stands in for the variant's kernel.
    mutant: Callable[[Kernel], Kernel] | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    # A command that runs each guest's command.
    wrapper: tuple[str, ...] = ()
    gpu: str = DEFAULT_GPU
    # The guests' user space.
    debian: str = SUITE

    def on(self, variant: str) -> "Context":
        return replace(self, variant=variant)

    @property
    def kernel(self) -> Kernel:
        normal = kernel(self.lab, self.variant).for_gpu(self.gpu)
        return self.mutant(normal) if self.mutant else normal

    def guest(self, command: Sequence[str], machine: Machine = Machine(), *,
              timeout_s: float = 900, parts: frozenset[str] = ALL_PARTS,
              directories: Mapping[str, Path] | None = None,
              share: Path | None = None, model: Path | None = None) -> Finished:
        """Runs a command in a new guest. The output is stdout and stderr, in order."""
        image = build_image(self.kernel, parts, model)
        image = replace(image, directories={**image.directories, **(directories or {})},
                        root=self.lab.sysroot_with((), self.debian))
        output = bytearray()

        def collect(data: bytes) -> None:
            output.extend(data)
            report(last_lines(data[-200:].decode(errors="replace"), 1))

        job = Job(["sh", "-c", 'exec "$@" 2>&1', "sh", *self.wrapper, *command], collect, collect,
                  share=share, environment=self.environment, timeout_s=timeout_s)
        try:
            ending = run_guests(self.lab, image, machine, job)
        except GuestFailure as failure:
            last = last_lines(output.decode(errors="replace"), 10)
            raise failure.told_as(failure.cause, f"{last}\n{failure.log}") from None
        return Finished(ending.status, output.decode(errors="replace"), ending.nic_counters,
                        ending.gpu_counters)

    def gtest(self, *command: str, machine: Machine = Machine()) -> list[Result]:
        """Runs a GoogleTest program in a new guest."""
        done = self.guest(command, machine)
        return with_status(parsers.gtest(done.output), done.status, done.output)


def bash(script: str, *arguments: str) -> list[str]:
    return ["bash", "-euc", script, "script", *arguments]


def succeeds(name: str, command: Command) -> list[Result]:
    status, output = capture(command)
    return [verdict(name, status == 0, last_lines(output, 80))]


def all_suites() -> dict[str, ModuleType]:
    modules = {info.name.replace("_", "-"):
               importlib.import_module(f"{PACKAGE.name}.suites.{info.name}")
               for info in pkgutil.iter_modules([str(PACKAGE / "suites")])}
    return dict(sorted(modules.items(), key=lambda item: (item[1].ORDER, item[0])))


def select(context: Context, selector: str) -> Iterator[Check]:
    """The checks that SUITE or SUITE:GLOB stands for, under their full names."""
    name, _, pattern = selector.partition(":")
    known = all_suites()
    if name not in known:
        raise LabError(f"there is no suite {name!r}; the suites are {', '.join(known)}")
    checks: list[Check] = list(known[name].checks(context))
    chosen = [check for check in checks if matches(check.name, [pattern or "*"])]
    if not chosen:
        raise LabError(f"{selector!r} selects nothing; the checks of {name} are: "
                       f"{', '.join(check.name for check in checks) or 'none'}")
    return (replace(check, name=f"{name}:{check.name}") for check in chosen)
