# SPDX-License-Identifier: GPL-2.0
"""Runs tasks side by side, and stops them all when the caller stops."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import contextmanager
from typing import TypeVar

from . import process

T = TypeVar("T")

# A worker that waits for another lab's lock never sees the request to stop. It has no child.
STOP_WAIT_S = 10


@contextmanager
def side_by_side(tasks: Sequence[Callable[[], T]], workers: int) -> Iterator[Iterator[T]]:
    """Starts the tasks in order, and gives their results as they finish."""
    futures: list[Future[T]] = [Future() for _ in tasks]
    pending = iter(list(zip(tasks, futures)))

    def work() -> None:
        for task, future in pending:
            try:
                process.raise_if_stopping()
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(workers)]
    for thread in threads:
        thread.start()
    try:
        yield (future.result() for future in as_completed(futures))
    finally:
        process.stopping.set()
        for thread in threads:
            thread.join(STOP_WAIT_S)
        if not any(thread.is_alive() for thread in threads):
            process.stopping.clear()
