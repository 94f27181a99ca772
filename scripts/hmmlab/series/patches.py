# SPDX-License-Identifier: GPL-2.0
"""The patches, and what they make of a tree. Nothing here writes to the tree."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from email import message_from_bytes
from email.header import decode_header, make_header
from functools import cached_property
from pathlib import Path

from ..support.errors import LabError
from ..support.files import File, FileSet, digest, write_files
from ..support.git import Git
from .manifest import Manifest

COVER_LETTER = "cover-letter.txt"


class Misfit(LabError):
    """A patch does not apply."""


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes

    @cached_property
    def subject(self) -> str:
        header = make_header(decode_header(message_from_bytes(self.text)["Subject"]))
        return re.sub(r"^\[[^]]*\bPATCH\b[^]]*] ", "", " ".join(str(header).split()))

    @property
    def is_empty(self) -> bool:
        return b"\ndiff --git " not in self.text

    def emptied(self) -> "Patch":
        """The message without the change."""
        return Patch(self.name, self.text.partition(b"\n---\n")[0] + b"\n")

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
    manifest: Manifest = field(default_factory=Manifest)
    # For `git apply` and `git am`.
    git_options: tuple[str, ...] = ()

    @staticmethod
    def load(directory: Path) -> "Series":
        paths = sorted(directory.glob("*.patch"))
        if not paths:
            raise LabError(f"{directory} holds no patch")
        return Series([Patch(path.name, path.read_bytes()) for path in paths],
                      Manifest.load(directory))

    @property
    def key(self) -> str:
        return digest(*(patch.text for patch in self.patches))

    @property
    def paths(self) -> list[str]:
        return sorted({path for patch in self.patches for path in patch.paths})

    def first(self, count: int) -> "Series":
        return replace(self, patches=self.patches[:count])

    def read(self, tree: Path) -> FileSet:
        """The files that the series touches, as the tree has them."""
        return {path: File.read(tree / path) for path in self.paths}

    @contextmanager
    def trial(self, tree: Path) -> Iterator[Git]:
        """A copy of the files that the series touches."""
        with tempfile.TemporaryDirectory(prefix="hmm-p2p-") as name:
            write_files(Path(name), self.read(tree))
            yield Git(Path(name), user_configuration=False)

    def applied_to(self, tree: Path) -> FileSet:
        """The files that the series touches, as it would leave them."""
        with self.trial(tree) as git:
            for patch in self.patches:
                try:
                    git.run("apply", *self.git_options, data=patch.text)
                except LabError as error:
                    raise Misfit(f"{patch.name} does not fit {tree}", error.log) from None
            return self.read(git.directory)
