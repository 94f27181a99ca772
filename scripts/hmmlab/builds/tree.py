# SPDX-License-Identifier: GPL-2.0
"""Changed kernel trees: hard links to the base, with the changed files written over them.

A file is rewritten only when its content changes, so make rebuilds only what depends on it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..host.cache import Stamp
from ..support.files import File, FileSet, digest, digest_files, remove_tree, write_files
from ..support.process import check
from .base import kernel_base
from .lab import Lab


def overwrite(tree: Path, base: Path, changes: FileSet, ledger: Path) -> None:
    """Makes the changes and undoes earlier ones. The ledger lists every file ever changed."""
    touched = set(json.loads(ledger.read_text())) if ledger.exists() else set()
    listing = json.dumps(sorted(touched | set(changes)))
    write_files(ledger.parent, {ledger.name: File(listing.encode())})
    write_files(tree, {**{name: File.read(base / name) for name in touched}, **changes})


@contextmanager
def changed_tree(lab: Lab, name: str, changes: FileSet) -> Iterator[Path]:
    """The tree of that name, which stays as asked for until the block ends."""
    base = kernel_base(lab)
    work = lab.cache.work(f"{base.name}/{name}-tree")
    tree = work / "source"
    state, links = Stamp(work / "state"), Stamp(work / "links")
    wanted = digest(base.revision, digest_files(changes))
    lock = f"{base.name}-{name}-tree"
    with base.held(lab):
        while True:
            with lab.cache.lock(lock, shared=True):
                if state.read() == wanted:
                    yield tree
                    return
            with lab.cache.lock(lock), state.updating(wanted):
                ledger = work / "ledger.json"
                if links.read() != base.revision:
                    with links.updating(base.revision):
                        remove_tree(tree)
                        check(["cp", "-al", base.path, tree], "could not link the kernel source")
                        # The links are older than objects built from the files they replace.
                        for path in json.loads(ledger.read_text()) if ledger.exists() else []:
                            (tree / path).unlink(missing_ok=True)
                overwrite(tree, base.path, changes, ledger)
