# SPDX-License-Identifier: GPL-2.0
"""Deliberate bugs in the series or in user space, as listed in mutants.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import LabError
from ..support.files import File
from .base import kernel_base
from .kernel import Kernel
from .lab import Lab

FORMAT_VERSION = 2
USERSPACE = "userspace"


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    old: str
    new: str
    # A selector as for `lab test`, and a GoogleTest filter to shorten the run.
    caught_by: str
    filter: str = ""
    # What must notice: a test whose name fits this glob, a failure with this text, or both.
    test: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        if not self.test and not self.message:
            raise ValueError(f"mutant {self.name} names neither a test nor a message")

    def mutate(self, original: File | None) -> File:
        times = original.content.count(self.old.encode()) if original else 0
        if not original or times != 1:
            raise LabError(f"the text of mutant {self.name} occurs {times} times in {self.file}, "
                           "and must occur once", self.old)
        return File(original.content.replace(self.old.encode(), self.new.encode()))

    @property
    def is_in_userspace(self) -> bool:
        return self.file.startswith(f"{USERSPACE}/")

    def lab(self, normal: Lab) -> Lab:
        if not self.is_in_userspace:
            return normal
        return normal.with_source(USERSPACE, self.file,
                                  self.mutate(normal.sources(USERSPACE).get(self.file)))

    def kernel(self, normal: Kernel) -> Kernel:
        """Has a tree, a build directory and products of its own, apart from the normal ones."""
        if normal.variant == "stock" or self.is_in_userspace:
            return normal
        original = (normal.changes.get(self.file)
                    or File.read(kernel_base(normal.lab).path / self.file))
        name = "mutant-" + normal.name.removesuffix(f"-{normal.gpu}")
        return Kernel(normal.lab, name, normal.variant, "mutant",
                      {**normal.changes, self.file: self.mutate(original)}).for_gpu(normal.gpu)


def load(path: Path) -> list[Mutant]:
    try:
        document = tomllib.loads(path.read_text())
        if document.get("version") != FORMAT_VERSION:
            raise ValueError(f"its version must be {FORMAT_VERSION}")
        entries = document.get("mutant", [])
        if not all(isinstance(value, str) for entry in entries for value in dict(entry).values()):
            raise ValueError("every value of a mutant must be a string")
        mutants = [Mutant(**entry) for entry in entries]
        if len({mutant.name for mutant in mutants}) != len(mutants):
            raise ValueError("two mutants have the same name")
    except (ValueError, TypeError) as error:
        raise LabError(f"{path} is malformed: {error}") from None
    return mutants
