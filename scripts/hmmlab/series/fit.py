# SPDX-License-Identifier: GPL-2.0
"""Decides which patches a tree needs, or says why the series does not fit it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..support.errors import LabError
from ..support.files import FileSet
from .patches import Misfit, Patch, Series
from .release import RELEASE, is_older, kernel_version

# Someone else's version of a fix can change the outermost line of a later patch's context.
LESS_CONTEXT = "-C2"


class AlreadyPatched(LabError):
    """The tree has the feature itself, or a part of it."""


@dataclass(frozen=True)
class Fit:
    whole: Series
    needed: Series
    # The fixes that the tree has.
    skipped: Sequence[Patch]
    # What the needed patches make of the tree's files.
    changes: FileSet

    @property
    def notes(self) -> list[str]:
        return [f"skipping {patch.name}: the tree already has this fix" for patch in self.skipped]


def _present_in_our_words(series: Series, tree: Path) -> list[Patch]:
    """Takes the patches off from the last, since a later one may hide an earlier one."""
    with series.trial(tree) as git:
        return [patch for patch in reversed(series.patches)
                if not git.succeeds("apply", "--check", data=patch.text)
                and git.succeeds("apply", "--reverse", LESS_CONTEXT, data=patch.text)][::-1]


def _refuse_if_patched(series: Series, tree: Path, present: Sequence[Patch]) -> None:
    manifest, total = series.manifest, len(series.patches)
    if any(patch.subject not in manifest.fixes for patch in present):
        if len(present) == total:
            what = "the whole series"
        elif list(present) == list(series.patches[:len(present)]):
            what = f"the first {len(present)} of the {total} patches"
        else:
            what = f"{len(present)} of the {total} patches"
    elif manifest.marker and manifest.marker.is_in(tree):
        what = "another version of the series"
    else:
        return
    raise AlreadyPatched(f"{tree} is already patched: it has {what}")


def _about_version(series: Series, tree: Path, version: str) -> str:
    if version.startswith(f"{RELEASE}."):
        return ""
    missing = [name for name, sign in series.manifest.prerequisites.items()
               if is_older(version) and not sign.is_in(tree)]
    return (f"; it is Linux {version}, and the series is for {RELEASE}.y"
            + "".join(f"\n  it lacks {name}" for name in missing))


def fit(series: Series, tree: Path) -> Fit:
    version = kernel_version(tree)
    ours = _present_in_our_words(series, tree)
    others = [patch for patch in series.patches if patch not in ours
              and (sign := series.manifest.fixes.get(patch.subject)) and sign.is_in(tree)]
    present = [patch for patch in series.patches if patch in ours or patch in others]
    _refuse_if_patched(series, tree, present)
    needed = replace(series, patches=[patch for patch in series.patches if patch not in present],
                     git_options=(LESS_CONTEXT,) if others else ())
    try:
        return Fit(series, needed, present, needed.applied_to(tree))
    except Misfit as misfit:
        raise Misfit(misfit.cause + _about_version(series, tree, version), misfit.log) from None
