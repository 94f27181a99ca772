# SPDX-License-Identifier: GPL-2.0
"""Writes a work tree's commits to patches/."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..support.errors import LabError
from ..support.files import File, write_files
from ..support.git import Git
from .applying import require_no_operation, uninterrupted
from .cover import summary, without_summary
from .manifest import Manifest
from .patches import COVER_LETTER, Patch, Series
from .worktree import BASE, WorkTree

_FORMAT = ("--zero-commit", "--no-signature", "--no-signoff", "--no-thread", "--no-base",
           "--no-notes", "--no-to", "--no-cc", "--suffix=.patch", "--abbrev=12",
           "--diff-algorithm=myers", "--unified=3", "--src-prefix=a/", "--dst-prefix=b/",
           "--cover-letter", "--always")
_INCIDENTAL = re.compile(rb"^(?:Date: .*|index [0-9a-f]+\.\.[0-9a-f]+)", re.MULTILINE)


def format_patches(git: Git, commits: str, *options: str) -> Sequence[Patch]:
    """git's template of a cover letter, and then the patches."""
    with tempfile.TemporaryDirectory(prefix="hmm-p2p-") as output:
        git.run("format-patch", *_FORMAT, *options, "--output-directory", output, commits)
        return Series.load(Path(output)).patches


def refresh_cover_letter(old: str | None, generated: str, count: int) -> str:
    if old is None:
        old = "Subject: [PATCH 0/0] *** SUBJECT HERE ***\n\n*** BLURB HERE ***\n"
    text = without_summary(old)
    numbering = f"{0:0{len(str(count))}}/{count}"
    text = re.sub(r"(\[[^]\n]*PATCH[^]\n]* )0+/\d+]", rf"\g<1>{numbering}]", text, count=1)
    return f"{text}\n\n{summary(generated)}\n"


def _essence(patch: Patch) -> bytes:
    """The message and the changed lines, without the context."""
    message, _, diff = _INCIDENTAL.sub(b"", patch.text).partition(b"\n---\n")
    return b"\n".join([message.rstrip(), *re.findall(rb"^[-+].*", diff, re.MULTILINE)])


def _texts(new: Sequence[Patch], old: Sequence[Patch], patches: Path) -> Iterator[bytes]:
    """An unchanged patch keeps its bytes, and an empty commit stands for a fix in the base."""
    fixes = Manifest.load(patches).fixes
    held = {_essence(patch.emptied()): patch for patch in old if patch.subject in fixes}
    same = {_INCIDENTAL.sub(b"", patch.text): patch for patch in old}
    # The base's wording of a fix must not get into the context of the other patches.
    alike = {_essence(patch): patch for patch in old if any(other.is_empty for other in new)}
    for patch in new:
        if not patch.is_empty:
            yield same.get(_INCIDENTAL.sub(b"", patch.text), alike.get(_essence(patch), patch)).text
        elif _essence(patch) in held:
            yield held[_essence(patch)].text
        else:
            raise LabError(f"the commit {patch.subject!r} is empty, and does not have the message "
                           "of a fix; edit a fix on a base that lacks it, with --kernel-source")


def export(tree: WorkTree, patches: Path, *, force: bool = False) -> Series:
    _require_exportable(tree)
    old = {path.name: path.read_bytes() for path in patches.glob("*.patch")}
    if old and not force and tree.is_behind(Series.load(patches)):
        raise LabError("patches/ has changed since this work tree was made or exported; "
                       "`lab edit` brings the tree up to date, and --force overwrites the patches")
    cover, *new = format_patches(Git(tree.git.directory, user_configuration=False),
                                 f"{BASE}..HEAD", "--no-numbered", "--subject-prefix=PATCH")
    former = [Patch(name, text) for name, text in old.items()]
    files: dict[str, File | None] = dict.fromkeys(old)
    files |= {patch.name: File(text) for patch, text in zip(new, _texts(new, former, patches))}
    # The cover letters of postings get their summaries from `lab post`.
    if not Manifest.load(patches).is_divided:
        letter = File.read(patches / COVER_LETTER)
        files[COVER_LETTER] = File(refresh_cover_letter(
            letter.content.decode() if letter else None, cover.text.decode(), len(new)).encode())
    with uninterrupted():
        write_files(patches, files)
        series = Series.load(patches)
        tree.record(series)
    return series


def _require_exportable(tree: WorkTree) -> None:
    git, commits = tree.git, f"{BASE}..HEAD"
    require_no_operation(git)
    if changes := tree.uncommitted():
        raise LabError(f"{git.directory} has uncommitted changes; commit or stash them", changes)
    if not git.succeeds("merge-base", "--is-ancestor", BASE, "HEAD"):
        raise LabError(f"in {git.directory}, HEAD does not descend from the tag `{BASE}`")
    if not git.text("rev-list", commits):
        raise LabError(f"{git.directory} has no commit after the tag `{BASE}`")
    if merges := git.text("log", "--oneline", "--merges", commits):
        raise LabError("a merge cannot be exported as a patch; rebase first", merges)
