# SPDX-License-Identifier: GPL-2.0
"""What a guest is to do, and the directory through which it reports. See guest/init."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

Sink = Callable[[bytes], None]


def sink(stream: TextIO) -> Sink:
    def write(data: bytes) -> None:
        stream.buffer.write(data)
        stream.buffer.flush()
    return write


@dataclass(frozen=True)
class Job:
    # Empty for an interactive shell on the lab's terminal.
    command: Sequence[str]
    stdout: Sink
    stderr: Sink
    stdin: int | None = None
    share: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    # In the seconds of a FairClock.
    timeout_s: float | None = None
    # Is called all the while that the guest runs, and can end it by raising.
    supervise: Callable[[], None] | None = None


class Follower:
    """Reads what has been added to a file."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self._path = path
        self._offset = 0

    def read(self) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            data = file.read()
        self._offset += len(data)
        return data


class JobDirectory:
    def __init__(self, path: Path, job: Job, variables: Mapping[str, str],
                 environment: Mapping[str, str]) -> None:
        path.mkdir()
        self._path = path
        self._streams = [(Follower(path / "stdout"), job.stdout),
                         (Follower(path / "stderr"), job.stderr)]
        self._heartbeat = Follower(path / "heartbeat")
        lines = [*(f"{name}={shlex.quote(value)}" for name, value in variables.items()),
                 *(f"export {name}={shlex.quote(value)}"
                   for name, value in {**environment, **job.environment}.items()),
                 f"job_command=({shlex.join(job.command)})\n"]
        (path / "job").write_text("\n".join(lines), errors="surrogateescape")

    def relay(self) -> bool:
        """Passes new output on, and says whether the guest has shown a sign of life."""
        alive = bool(self._heartbeat.read())
        for follower, sink in self._streams:
            if data := follower.read():
                sink(data)
                alive = True
        return alive

    @property
    def status(self) -> int | None:
        path = self._path / "status"
        text = path.read_text().strip() if path.exists() else ""
        return int(text) if text else None
