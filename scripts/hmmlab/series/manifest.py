# SPDX-License-Identifier: GPL-2.0
"""patches/series.toml: which patches are fixes, and how to tell what a tree has.

    marker          A sign. A tree that shows it has some version of the series.
    prerequisite    A `name`, and the `sign` of a kernel that has it. When the series does not fit,
                    the lab names those that are missing.
    fix.subject     This patch is a fix, and is skipped if it can be taken off the tree.
    fix.sign        The fix is also skipped if the tree shows this, which finds it in someone
                    else's words. Later patches then need two lines of context to match, not three.

A sign has a `file`, a regular expression as its `pattern`, and optionally the `function` to look
in. Comments do not count. A fix in other words that has no sign goes unrecognised, and our patch
then normally fails to apply.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..support.errors import LabError
from ..support.files import File

NAME = "series.toml"
FORMAT_VERSION = 1
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


@dataclass(frozen=True)
class Sign:
    """A regular expression on the code of a C file, or of one function in it."""

    file: str
    pattern: str
    function: str = ""

    def __post_init__(self) -> None:
        re.compile(self.pattern)

    def is_in(self, tree: Path) -> bool:
        source = File.read(tree / self.file)
        code = _COMMENT.sub("", source.content.decode(errors="replace")) if source else ""
        if self.function:
            code = "".join(re.findall(rf"^\w[^\n;]*\b{self.function}\([^;{{]*\{{.*?^\}}", code,
                                      re.MULTILINE | re.DOTALL))
        return re.search(self.pattern, code) is not None


@dataclass(frozen=True)
class Manifest:
    marker: Sign | None = None
    prerequisites: Mapping[str, Sign] = field(default_factory=dict)
    # By subject. A sign finds a fix that is worded unlike ours.
    fixes: Mapping[str, Sign | None] = field(default_factory=dict)
    # Whether it has postings, which division.py reads.
    is_divided: bool = False

    @staticmethod
    def load(directory: Path) -> "Manifest":
        with document(directory) as tables:
            if not tables:
                return Manifest()
            return Manifest(
                Sign(**tables["marker"]),
                {entry["name"]: Sign(**entry["sign"]) for entry in tables["prerequisite"]},
                {entry["subject"]: Sign(**entry["sign"]) if "sign" in entry else None
                 for entry in tables["fix"]},
                "posting" in tables)


@contextmanager
def document(directory: Path) -> Iterator[dict[str, Any]]:
    """Empty if there is no file. A wrong key, type or value in the block is the file's fault."""
    path = directory / NAME
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        if path.exists() and tables.get("version") != FORMAT_VERSION:
            raise ValueError(f"its version must be {FORMAT_VERSION}")
        yield tables
    except KeyError as error:
        raise LabError(f"{path} is malformed: the key {error} is missing") from None
    except (ValueError, TypeError, re.error) as error:
        raise LabError(f"{path} is malformed: {error}") from None
