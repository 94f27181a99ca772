# SPDX-License-Identifier: GPL-2.0
"""The unpatched kernel source: Debian's, or the tarball or tree that the user names."""

import functools
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..host.cache import Stamp
from ..host.sandbox import Sandbox
from ..host.sysroot import BACKPORTS
from ..series.release import RELEASE, kernel_version
from ..support.errors import LabError
from ..support.files import digest, walk
from ..support.git import Git, is_work_tree
from ..support.process import run_step
from ..support.progress import Step
from .archive import fetch
from .lab import Lab

PACKAGE = f"linux-source-{RELEASE}"

_UNPACK = "tar -x --no-same-owner --strip-components=1 -C /out"


@dataclass(frozen=True)
class Base:
    path: Path
    # The origin. It stays the same while a user's tree changes, which keeps builds incremental.
    name: str
    # The content.
    revision: str
    # Set for the copy of a user's tree, the only kind that can change.
    stamp: Stamp | None = None

    @property
    def version(self) -> str:
        return kernel_version(self.path)

    @contextmanager
    def held(self, lab: Lab) -> Iterator[Path]:
        with lab.cache.lock(self.name, shared=True):
            if self.stamp and self.stamp.read() != self.revision:
                raise LabError(f"{lab.settings.kernel_source} changed meanwhile; run again")
            yield self.path


@functools.cache
def kernel_base(lab: Lab) -> Base:
    source = lab.settings.kernel_source
    if source is None:
        path = lab.cache.product("debian-source", RELEASE, lambda out: _download(lab, out))
        return Base(path, f"debian-{kernel_version(path)}", kernel_version(path))
    if source.is_dir():
        return _copy_tree(lab, source)
    key = digest(str(source), _fingerprint(source))
    path = lab.cache.product("tarball-source", key, lambda out: _unpack(lab, source, out), keep=2)
    return Base(path, f"tarball-{key}", key)


def _download(lab: Lab, out: Path) -> None:
    fetch(lab, PACKAGE, BACKPORTS, f"tar -xO ./usr/src/{PACKAGE}.tar.xz | {_UNPACK} -J", out)


def _unpack(lab: Lab, tarball: Path, out: Path) -> None:
    sandbox = Sandbox(lab.sysroot, {"/tarball": tarball}, {"/out": out})
    run_step(f"unpacking {tarball}", sandbox.script(f"{_UNPACK} -f /tarball"),
             lab.cache.log("source"))
    kernel_version(out, called=tarball)


def _fingerprint(path: Path) -> str:
    status = path.stat() if not path.is_symlink() or path.is_file() else path.lstat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_mode}"


def source_files(tree: Path) -> list[str]:
    """Without the build output, which kbuild does not allow in the source of an O= build."""
    if is_work_tree(tree):
        listing = Git(tree).text("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [name for name in listing.split("\0") if name and os.path.lexists(f"{tree}/{name}")]
    if (tree / ".config").exists() or (tree / "include/config").exists():
        raise LabError(f"{tree} holds a build; name a clean copy, or run `make mrproper` in it")
    return [str(path.relative_to(tree)) for path in walk(tree)]


def _copy_tree(lab: Lab, tree: Path) -> Base:
    kernel_version(tree)
    name = f"tree-{digest(str(tree))}"
    work = lab.cache.work(name)
    wanted = {file: _fingerprint(tree / file) for file in source_files(tree)}
    listing = json.dumps(wanted, sort_keys=True)
    stamp = Stamp(work / "revision")
    base = Base(work / "source", name, digest(listing), stamp)
    if stamp.read() != base.revision:
        manifest = work / "manifest.json"
        with lab.cache.lock(name), Step(f"copying {tree}") as step:
            present = json.loads(manifest.read_text()) if stamp.read() else {}
            with stamp.updating(base.revision):
                for path in list(walk(base.path)):
                    if str(path.relative_to(base.path)) not in wanted:
                        path.unlink()
                for file, fingerprint in wanted.items():
                    if present.get(file) != fingerprint:
                        step.update(file)
                        copy = base.path / file
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        copy.unlink(missing_ok=True)
                        shutil.copy(tree / file, copy, follow_symlinks=False)
                manifest.write_text(listing)
    return base
