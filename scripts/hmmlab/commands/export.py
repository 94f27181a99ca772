# SPDX-License-Identifier: GPL-2.0
"""lab export"""

import argparse
from pathlib import Path

from ..builds.lab import Lab
from ..series.division import Division
from ..series.export import export
from ..series.worktree import WorkTree, default_path
from ..support.errors import LabError
from ..support.progress import say

HELP = "write the commits of a kernel work tree back into patches/"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="DIR", type=Path, nargs="?",
                        help="a git tree with the tag `base` (default: the one from `lab edit`)")
    parser.add_argument("--force", action="store_true",
                        help="overwrite patches that have changed since the tree was made")


def run(lab: Lab, options: argparse.Namespace) -> int:
    tree = WorkTree(options.tree or default_path(lab.settings))
    series = export(tree, lab.settings.patches, force=options.force)
    print(f"Exported {len(series.patches)} patches to {lab.settings.patches}.")
    if series.manifest.is_divided:
        try:
            Division.load(lab.settings.patches).require_match(series)
        except LabError as error:
            say(f"warning: {error}")
    return 0
