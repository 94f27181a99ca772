# SPDX-License-Identifier: GPL-2.0
"""Cover letters as patches/ keeps them: a Subject line, an empty line, and the text."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import LabError

# A shortlog, and nothing after it but further shortlogs and the indented lines of a diffstat.
_SUMMARY = re.compile(r"^\S.* \(\d+\):\n(?:\S.* \(\d+\):\n| .*\n|\n)*\Z", re.MULTILINE)


def summary(generated: str) -> str:
    """The shortlog and the diffstat of a cover letter that git has made."""
    if not (found := _SUMMARY.search(generated)):
        raise LabError("git's cover letter has no shortlog", generated)
    return found[0].rstrip()


def without_summary(letter: str) -> str:
    return _SUMMARY.sub("", letter.rstrip("\n") + "\n").rstrip("\n")


@dataclass(frozen=True)
class Cover:
    title: str
    text: str

    @staticmethod
    def load(path: Path) -> "Cover":
        """Any numbering, shortlog and diffstat in the file are left out."""
        try:
            letter = without_summary(path.read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, UnicodeDecodeError) as error:
            raise LabError(f"cannot read the cover letter {path}: {error}") from None
        parts = re.fullmatch(r"Subject: +(?:\[[^]\n]*] +)?(\S[^\n]*)\n\n+(.+)", letter, re.DOTALL)
        if not parts:
            raise LabError(f"{path} must have a `Subject:` line, an empty line, and some text")
        if "*** SUBJECT HERE ***" in letter or "*** BLURB HERE ***" in letter:
            raise LabError(f"{path} is still git's template")
        return Cover(*parts.groups())
