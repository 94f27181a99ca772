# SPDX-License-Identifier: GPL-2.0
"""Builds a program when a guest first runs it. See guest/on-demand for the other side."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from ..support.errors import LabError
from ..support.progress import say
from .job import Follower


class OnDemand:
    def __init__(self, programs: Mapping[str, Callable[[], Path]], run: Path) -> None:
        self._programs = programs
        self._directory = run / "job/programs"
        self._directory.mkdir()
        requests = run / "job/requests"
        self._requests = Follower(requests)
        requests.chmod(0o666)
        for name in programs:
            (run / "guest/bin" / name).symlink_to("../on-demand")

    def serve(self) -> None:
        for name in self._programs.keys() & self._requests.read().decode(errors="replace").split():
            if (self._directory / name).exists():
                continue
            try:
                shutil.copy(self._programs[name]() / name, self._directory / ".partial")
                (self._directory / ".partial").rename(self._directory / name)
            except LabError as error:
                say(f"error: {error}")
                (self._directory / f"{name}.failed").touch()
