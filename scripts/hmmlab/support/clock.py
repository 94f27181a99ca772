# SPDX-License-Identifier: GPL-2.0
"""Time limits that stretch when the host is overloaded."""

import os
import time
from collections.abc import Callable
from pathlib import Path

# A longer gap between two readings means that the lab itself was not running.
LONGEST_GAP_S = 1.0


def cpu_share() -> float:
    """How much of a CPU a runnable thread gets at this moment."""
    others = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0]) - 1
    return min(1.0, len(os.sched_getaffinity(0)) / max(1, others))


class FairClock:
    """Counts the seconds for which a thread could have run. Read it at least once a second."""

    def __init__(self, share: Callable[[], float] = cpu_share,
                 now: Callable[[], float] = time.monotonic) -> None:
        self._share, self._now = share, now
        self._last = now()
        self._elapsed = 0.0

    def read(self) -> float:
        now = self._now()
        self._elapsed += min(now - self._last, LONGEST_GAP_S) * self._share()
        self._last = now
        return self._elapsed
