# SPDX-License-Identifier: GPL-2.0
"""The kernel release that the series is for, and the one that a tree holds."""

import re
from pathlib import Path

from ..support.errors import LabError

RELEASE = "7.3"


def kernel_version(tree: Path, called: Path | None = None) -> str:
    makefile = tree / "Makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    numbers = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)\nSUBLEVEL = (\d+)\n"
                        r"(?:EXTRAVERSION = *(\S*))?", text, re.MULTILINE)
    if not numbers:
        raise LabError(f"{called or tree} is not a Linux source tree: "
                       "it has no Makefile that gives a kernel version")
    return ".".join(numbers.group(1, 2, 3)) + (numbers[4] or "")


def is_older(version: str) -> bool:
    return [int(part) for part in version.split(".")[:2]] < list(map(int, RELEASE.split(".")))
