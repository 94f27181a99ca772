# SPDX-License-Identifier: GPL-2.0
"""Progress goes to stderr, so that stdout belongs to the command."""

import shutil
import sys
import time
from contextvars import ContextVar
from types import TracebackType

LOG_INTERVAL_S = 30
_CLEAR_LINE = "\r\033[K"

_innermost: ContextVar["Step | None"] = ContextVar("step", default=None)


def clear_line() -> None:
    if sys.stderr.isatty():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def say(message: str) -> None:
    clear_line()
    print(f"lab: {message}\n", end="", file=sys.stderr, flush=True)


def report(detail: str) -> None:
    """Tells this thread's innermost step, if there is one, how the work is going."""
    if step := _innermost.get():
        step.update(detail)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


class Step:
    """Long work: one line that is redrawn on a terminal, and repeated now and then elsewhere."""

    def __init__(self, title: str, *, announce: bool = True) -> None:
        self._title = title
        self._announce = announce
        self._terminal = sys.stderr.isatty()
        self._start = self._reported = time.monotonic()

    @property
    def elapsed(self) -> str:
        return duration(time.monotonic() - self._start)

    def __enter__(self) -> "Step":
        self._token = _innermost.set(self)
        if self._terminal:
            self.update("")
        elif self._announce:
            say(self._title)
        return self

    def update(self, detail: str) -> None:
        line = f"{self._title}: {self.elapsed}  {' '.join(detail.split())}"
        if self._terminal:
            shown = f"lab: {line}"[:shutil.get_terminal_size().columns - 1]
            print(_CLEAR_LINE + shown, end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._reported >= LOG_INTERVAL_S:
            self._reported = time.monotonic()
            say(line[:150])

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        _innermost.reset(self._token)
        clear_line()
        if kind is None and self._announce and (self._terminal or self._reported > self._start):
            say(f"{self._title}: done in {self.elapsed}")
