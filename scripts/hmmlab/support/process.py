# SPDX-License-Identifier: GPL-2.0
"""Child processes that never outlive the code that started them."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import LabError
from .progress import Step

Command = Sequence[str | Path]
Stream = int | IO[bytes] | None

GRACE_S = 30

# Signals reach only the main thread. It sets this to interrupt the others.
stopping = threading.Event()


def raise_if_stopping() -> None:
    if stopping.is_set():
        raise KeyboardInterrupt


@contextmanager
def spawn(command: Command, *, stdin: Stream = subprocess.DEVNULL, stdout: Stream = None,
          stderr: Stream = subprocess.STDOUT, pass_fds: Sequence[int] = (),
          cwd: Path | None = None,
          env: Mapping[str, str] | None = None) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a process group, and ends what is left of it on leaving the block."""
    with subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=pass_fds,
                          cwd=cwd, env=env, start_new_session=True) as child:
        try:
            yield child
        finally:
            for number in (signal.SIGTERM, signal.SIGKILL):
                if child.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(child.pid, number)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(GRACE_S)


def has_exited(child: "subprocess.Popen[bytes]", within_s: float) -> bool:
    raise_if_stopping()
    try:
        child.wait(within_s)
    except subprocess.TimeoutExpired:
        return False
    return True


def capture(command: Command, *, cwd: Path | None = None,
            env: Mapping[str, str] | None = None) -> tuple[int, str]:
    """The exit status, and stdout and stderr together."""
    with spawn(command, stdout=subprocess.PIPE, cwd=cwd, env=env) as child:
        while True:
            raise_if_stopping()
            with suppress(subprocess.TimeoutExpired):
                output = child.communicate(timeout=0.5)[0]
                return child.returncode, output.decode(errors="replace")


def check(command: Command, failure: str) -> str:
    status, output = capture(command)
    if status:
        raise LabError(failure, output)
    return output


def tail(path: Path, lines: int = 40) -> str:
    try:
        with path.open("rb") as log:
            log.seek(max(0, path.stat().st_size - 400 * lines))
            text = log.read().decode(errors="replace")
    except FileNotFoundError:
        return ""
    return "\n".join(text.splitlines()[-lines:])


def run_step(title: str, command: Command, log: Path, *, announce: bool = True) -> None:
    """Runs long work with its output in a log, whose last line shows as progress."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with (Step(title, announce=announce) as step, log.open("wb") as output,
          spawn(command, stdout=output) as child):
        while not has_exited(child, 0.5):
            step.update(tail(log, 1))
        if child.returncode:
            raise LabError(f"{title} failed; the full log is {log}", tail(log))
