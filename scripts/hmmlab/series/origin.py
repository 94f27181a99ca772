# SPDX-License-Identifier: GPL-2.0
"""What a posting can truthfully give as its base."""

from dataclasses import dataclass
from pathlib import Path

from ..support.git import Git, is_work_tree
from .release import kernel_version


@dataclass(frozen=True)
class Origin:
    release: str
    # Set only for a commit that others can have too.
    commit: str = ""
    # Otherwise, why there is none.
    lack: str = ""

    @staticmethod
    def of(tree: Path, *, debian: bool = False) -> "Origin":
        # Upstream calls 7.4.0-rc1 7.4-rc1.
        numbers, dash, extra = kernel_version(tree).partition("-")
        release = f"Linux {numbers.removesuffix('.0')}{dash}{extra}"
        if debian:
            return Origin(f"{release}, as Debian packages it",
                          lack="Debian's source has no history")
        if not is_work_tree(tree):
            return Origin(release, lack="the kernel source is not a git tree")
        git = Git(tree)
        if git.text("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"):
            return Origin(release, lack="the kernel source has uncommitted changes")
        # The commit itself names its parent even in a shallow clone.
        if "\nparent " not in git.text("cat-file", "commit", "HEAD").partition("\n\n")[0]:
            return Origin(release, lack="the kernel source is an import, with no history")
        if not git.text("for-each-ref", "--count=1", "--contains=HEAD", "refs/remotes",
                        "refs/tags/v[0-9]*"):
            return Origin(release, lack="no remote branch or release tag has the source's HEAD")
        return Origin(release, git.text("rev-parse", "HEAD"))
