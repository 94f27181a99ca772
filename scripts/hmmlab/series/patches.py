# SPDX-License-Identifier: GPL-2.0
"""The patches, and what they make of a tree. Nothing here writes to the tree."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import LabError
from ..support.files import File, FileSet, digest, write_files
from ..support.git import Git

COVER_LETTER = "cover-letter.txt"


class Misfit(LabError):
    """A patch does not apply."""


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes

    @property
    def paths(self) -> list[str]:
        pairs = re.findall(rb"^diff --git a/(\S+) b/(\S+)$", self.text, re.MULTILINE)
        paths = sorted({path.decode() for pair in pairs for path in pair})
        if not paths:
            raise LabError(f"{self.name} changes no file")
        for path in paths:
            if path.startswith("/") or ".." in path.split("/"):
                raise LabError(f"{self.name} names {path}, which is outside the tree")
        return paths


@dataclass(frozen=True)
class Series:
    patches: Sequence[Patch]

    @staticmethod
    def load(directory: Path) -> "Series":
        paths = sorted(directory.glob("*.patch"))
        if not paths:
            raise LabError(f"{directory} holds no patch")
        return Series([Patch(path.name, path.read_bytes()) for path in paths])

    @property
    def key(self) -> str:
        return digest(*(patch.text for patch in self.patches))

    @property
    def paths(self) -> list[str]:
        return sorted({path for patch in self.patches for path in patch.paths})

    def first(self, count: int) -> "Series":
        return Series(self.patches[:count])

    def read(self, tree: Path) -> FileSet:
        """The files that the series touches, as the tree has them."""
        return {path: File.read(tree / path) for path in self.paths}

    def applied_to(self, tree: Path, *, reverse: bool = False) -> FileSet:
        """The files that the series touches, as it would leave them."""
        with tempfile.TemporaryDirectory(prefix="hmm-p2p-") as name:
            copy = Path(name)
            write_files(copy, self.read(tree))
            git = Git(copy, user_configuration=False)
            for patch in reversed(self.patches) if reverse else self.patches:
                try:
                    git.run("apply", *(["--reverse"] if reverse else []), data=patch.text)
                except LabError as error:
                    raise Misfit(f"{patch.name} does not fit {tree}", error.log) from None
            return self.read(copy)
