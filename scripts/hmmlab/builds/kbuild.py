# SPDX-License-Identifier: GPL-2.0
"""One kernel build directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..support.errors import LabError
from ..support.files import walk
from .lab import CACHED_CC

# ccache hits depend on these paths.
MAKE = ("make", "-C", "/src", "O=/build", f"CC={CACHED_CC} gcc")


@contextmanager
def interruptible(build: Path) -> Iterator[None]:
    """A killed compiler leaves a short file that make trusts: drop what a killed build wrote."""
    marker = build / ".in-progress"
    if marker.exists():
        started = marker.stat().st_mtime_ns
        for path in list(walk(build)):
            if path.lstat().st_mtime_ns >= started:
                path.unlink()
    marker.touch()
    try:
        yield
    except LabError:
        marker.unlink()
        raise
    marker.unlink()
