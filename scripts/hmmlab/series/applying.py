# SPDX-License-Identifier: GPL-2.0
"""Applies the series to a user's tree, wholly or not at all."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..support.errors import LabError
from ..support.files import FileSet, write_files
from ..support.git import LAB_IDENTITY, Git, is_work_tree
from .patches import Misfit, Series
from .release import RELEASE, kernel_version

_OPERATIONS = {"rebase-apply": "git am or rebase", "rebase-merge": "rebase", "MERGE_HEAD": "merge",
               "CHERRY_PICK_HEAD": "cherry-pick"}


def committer(tree: Path) -> Git:
    """Commits as the user, if git knows who that is."""
    git = Git(tree)
    if git.succeeds("var", "GIT_COMMITTER_IDENT"):
        return git
    return Git(tree, environment=LAB_IDENTITY)


def require_no_operation(git: Git) -> None:
    directory = git.directory / git.text("rev-parse", "--git-dir")
    for marker, operation in _OPERATIONS.items():
        if (directory / marker).exists():
            raise LabError(f"{git.directory} is in the middle of a {operation}; "
                           "finish or abort it first")


def require_fit(series: Series, tree: Path) -> None:
    version = kernel_version(tree)
    try:
        series.applied_to(tree)
    except Misfit as misfit:
        total = len(series.patches)
        for count in range(total, 0, -1):
            with suppress(Misfit):
                series.first(count).applied_to(tree, reverse=True)
                raise LabError(f"{tree} is already patched: it has " + (
                    "the whole series" if count == total
                    else f"the first {count} of the {total} patches")) from None
        hint = ("" if version.startswith(f"{RELEASE}.")
                else f"; it is Linux {version}, and the series is for {RELEASE}.y")
        raise LabError(misfit.cause + hint, misfit.log) from None


def apply_series(series: Series, tree: Path) -> None:
    if is_work_tree(tree):
        _commit(series, committer(tree))
    else:
        _write(tree, series.read(tree), series.applied_to(tree))


@contextmanager
def uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK,
                                    {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _commit(series: Series, git: Git) -> None:
    require_no_operation(git)
    changed = (git.text("diff", "--cached", "--name-status")
               or git.text("status", "--porcelain", "--ignored", "--untracked-files=all", "--",
                           *series.paths))
    if changed:
        raise LabError(f"{git.directory} has uncommitted changes in the way; commit or stash them",
                       "\n".join(changed.splitlines()[:20]))
    with uninterrupted():
        try:
            git.run("am", "--quiet", data=b"\n".join(patch.text for patch in series.patches))
        except LabError:
            git.succeeds("am", "--abort")
            raise


def _write(tree: Path, before: FileSet, after: FileSet) -> None:
    new_directories = {parent for name in after for parent in (tree / name).parents
                       if not parent.exists()}
    with uninterrupted():
        try:
            write_files(tree, after)
        except OSError:
            write_files(tree, before)
            for directory in sorted(new_directories, reverse=True):
                with suppress(OSError):
                    directory.rmdir()
            raise
