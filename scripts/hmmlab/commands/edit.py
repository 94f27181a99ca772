# SPDX-License-Identifier: GPL-2.0
"""lab edit"""

import argparse
from pathlib import Path

from ..builds.base import kernel_base
from ..builds.lab import Lab
from ..series.worktree import WorkTree, default_path
from ..support.errors import LabError

HELP = "make or update a kernel work tree with the series as commits, and print its path"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="DIR", type=Path, nargs="?",
                        help="where the tree goes (default: in the cache)")


def run(lab: Lab, options: argparse.Namespace) -> int:
    path: Path = (options.tree or default_path(lab.settings)).resolve()
    if path.is_relative_to(lab.settings.repository):
        raise LabError(f"{path} is inside the repository; name a directory outside it")
    series = lab.series
    with lab.cache.lock("edit"):
        if path.exists() and any(path.iterdir()):
            WorkTree(path).update(series)
        else:
            base = kernel_base(lab)
            with base.held(lab) as source:
                WorkTree.create(path, source, base.version, series)
    print(path)
    return 0
