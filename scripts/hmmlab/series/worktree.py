# SPDX-License-Identifier: GPL-2.0
"""The kernel work tree in which the series is edited: the tag `base`, then its commits."""

import re
from pathlib import Path

from ..host.settings import Settings
from ..support.errors import LabError
from ..support.files import digest, remove_tree
from ..support.git import Git
from ..support.process import check
from ..support.progress import Step, say
from .applying import commit_whole_series, committer, require_no_operation
from .fit import Fit, fit
from .patches import Series

BASE = "base"
# The series and the commit as of the last edit or export, kept in the tree's git configuration.
_SERIES_KEY = "hmm-p2p.series"
_HEAD_KEY = "hmm-p2p.head"


def default_path(settings: Settings) -> Path:
    return settings.cache / "edit" / digest(str(settings.repository))[:8] / "linux"


class WorkTree:
    def __init__(self, path: Path) -> None:
        self.git = Git(path)
        if not (path / ".git").exists():
            raise LabError(f"{path} is not a git work tree; `lab edit` makes one")
        if not self.git.succeeds("rev-parse", "--verify", f"{BASE}^{{commit}}"):
            raise LabError(f"{path} has no tag `{BASE}` to mark the commit before the series")

    @staticmethod
    def create(path: Path, base: Path, version: str, series: Series) -> None:
        fitted = fit(series, base)
        partial = path.with_name(f".{path.name}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        remove_tree(partial)
        with Step(f"making a work tree of Linux {version}"):
            check(["cp", "-a", "--reflink=auto", base, partial], "could not copy the kernel source")
            _stop_ignoring_everything(partial / ".gitignore")
            git = committer(partial)
            git.run("init", "--initial-branch=hmm-p2p")
            git.run("-c", "core.looseCompression=1", "add", "--force", ".")
            git.run("commit", "--quiet", "--no-verify", f"--message=Linux {version}")
            git.run("update-ref", f"refs/tags/{BASE}", "HEAD")
            _apply(fitted, partial)
            WorkTree(partial).record(series)
        partial.rename(path)

    def record(self, series: Series) -> None:
        self.git.run("config", _SERIES_KEY, series.key)
        self.git.run("config", _HEAD_KEY, self.git.text("rev-parse", "HEAD"))

    def is_behind(self, series: Series) -> bool:
        """Whether the patches have changed since this tree last matched them."""
        return self._recorded(_SERIES_KEY) not in ("", series.key)

    def uncommitted(self) -> str:
        return self.git.text("status", "--porcelain", "--untracked-files=no")

    def update(self, series: Series) -> None:
        """Follows the patches, unless that would lose work."""
        head = self.git.text("rev-parse", "HEAD")
        has_work = head != self._recorded(_HEAD_KEY) or self.uncommitted()
        if not self.is_behind(series):
            if has_work:
                say("the work tree has changes that are not exported")
            return
        if has_work:
            raise LabError(f"patches/ has changed, and {self.git.directory} has changes that are "
                           "not exported; name a new directory and carry them over")
        require_no_operation(self.git)
        self.git.run("reset", "--keep", BASE)
        try:
            _apply(fit(series, self.git.directory), self.git.directory)
        except BaseException:
            self.git.run("reset", "--keep", head)
            raise
        self.record(series)
        say("the work tree now has the current patches")

    def _recorded(self, key: str) -> str:
        return self.git.text("config", "--default=", "--get", key)


def _apply(fitted: Fit, tree: Path) -> None:
    for note in fitted.notes:
        say(f"{note}, so its commit is empty")
    commit_whole_series(fitted, tree)


def _stop_ignoring_everything(gitignore: Path) -> None:
    """Debian's source ignores all that is not packaging, which would hide new files."""
    if gitignore.exists():
        gitignore.write_text(re.sub(r"^/\*\n", "", gitignore.read_text(), flags=re.MULTILINE))
