# SPDX-License-Identifier: GPL-2.0
"""The cache, which any number of lab processes share.

A product is a directory named by the digest of its inputs. It appears by one rename and never
changes, so an interrupted build leaves none, and a guest keeps what it booted. A process leases
the products that it uses until it exits; the oldest of the others are pruned.

A work directory holds incremental state, and is used only under its lock.
"""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..support.files import fresh_directory, remove_tree
from ..support.progress import Step

# Part of every path, so that checkouts with different layouts can share the cache.
LAYOUT = "v1"


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _remove_if_unused(directory: Path) -> None:
    try:
        descriptor = os.open(directory, os.O_RDONLY)
    except FileNotFoundError:
        return
    try:
        if _try_lock(descriptor, fcntl.LOCK_EX):
            doomed = directory.with_name(".pruned")
            remove_tree(doomed)
            directory.rename(doomed)
            remove_tree(doomed)
    finally:
        os.close(descriptor)


class Cache:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.root = top / LAYOUT
        self._leases: dict[Path, int] = {}

    def directory(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    @property
    def ccache(self) -> Path:
        path = self.top / "ccache"
        path.mkdir(parents=True, exist_ok=True)
        return path

    def work(self, name: str) -> Path:
        return self.directory(f"work/{name}")

    def log(self, name: str) -> Path:
        return self.directory("logs") / f"{name}.log"

    @contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        with (self.directory("locks") / name).open("a") as file:
            if not _try_lock(file.fileno(), mode):
                with Step(f"waiting for {name}, which another check or lab is using"):
                    fcntl.flock(file, mode)
            yield

    def has_product(self, name: str, key: str) -> bool:
        return self._lease(self.directory(f"products/{name}") / key)

    def product(self, name: str, key: str, build: Callable[[Path], None], keep: int = 4) -> Path:
        """The product for these inputs. If it is missing, build() fills an empty directory."""
        shelf = self.directory(f"products/{name}")
        path = shelf / key
        if self._lease(path):
            return path
        with self.lock(name):
            if not self._lease(path):
                partial = fresh_directory(shelf / ".partial")
                build(partial)
                partial.rename(path)
                self._lease(path)
                by_last_use = sorted(shelf.glob("[!.]*"), key=lambda other: other.stat().st_mtime)
                for old in by_last_use[:-keep]:
                    _remove_if_unused(old)
        return path

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary directory. Those of killed processes are removed by the next caller."""
        parent = self.directory("scratch")
        with (parent / ".lock").open("a") as guard:
            fcntl.flock(guard, fcntl.LOCK_EX)
            for other in parent.glob("[!.]*"):
                _remove_if_unused(other)
            path = Path(tempfile.mkdtemp(dir=parent))
            self._lease(path)
        try:
            yield path
        finally:
            remove_tree(path)
            os.close(self._leases.pop(path))

    def _lease(self, path: Path) -> bool:
        if path in self._leases:
            return True
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if not path.exists():
            os.close(descriptor)
            return False
        os.utime(path)
        self._leases[path] = descriptor
        return True


class Stamp:
    """Records which inputs a work directory is up to date with."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> str | None:
        return self._path.read_text() if self._path.exists() else None

    @contextmanager
    def updating(self, value: str) -> Iterator[None]:
        self._path.unlink(missing_ok=True)
        yield
        self._path.write_text(value)
