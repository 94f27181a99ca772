# SPDX-License-Identifier: GPL-2.0
"""Applies the series to a user's tree, wholly or not at all."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..support.errors import LabError
from ..support.files import FileSet, write_files
from ..support.git import LAB_IDENTITY, Git, is_work_tree
from .fit import Fit
from .patches import Patch, Series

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


def apply_series(series: Series, tree: Path) -> None:
    if is_work_tree(tree):
        _commit(series, series.patches, committer(tree))
    else:
        _write(tree, series.read(tree), series.applied_to(tree))


def commit_whole_series(fitted: Fit, tree: Path) -> None:
    """An empty commit holds the place of each skipped fix, so that an export does not drop it."""
    _commit(fitted.needed, [patch.emptied() if patch in fitted.skipped else patch
                            for patch in fitted.whole.patches], committer(tree))


@contextmanager
def uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK,
                                    {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _commit(series: Series, mails: Sequence[Patch], git: Git) -> None:
    require_no_operation(git)
    changed = (git.text("diff", "--cached", "--name-status")
               or git.text("status", "--porcelain", "--ignored", "--untracked-files=all", "--",
                           *series.paths))
    if changed:
        raise LabError(f"{git.directory} has uncommitted changes in the way; commit or stash them",
                       "\n".join(changed.splitlines()[:20]))
    with uninterrupted():
        try:
            git.run("am", "--quiet", *series.git_options,
                    *(["--empty=keep"] if any(mail.is_empty for mail in mails) else []),
                    data=b"\n".join(mail.text for mail in mails))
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
