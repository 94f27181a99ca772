# SPDX-License-Identifier: GPL-2.0
"""lab apply"""

import argparse
from pathlib import Path

from ..builds.lab import Lab
from ..series.applying import apply_series, require_fit
from ..series.intree import with_tests
from ..series.release import kernel_version
from ..support.errors import LabError
from ..support.git import is_work_tree

HELP = "apply the series to a kernel tree: as commits if it is a git work tree"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", type=Path)
    parser.add_argument("--with-tests", action="store_true",
                        help="also add testgpu and the kselftests")


def run(lab: Lab, options: argparse.Namespace) -> int:
    tree: Path = options.tree
    if not tree.is_dir():
        raise LabError(f"{tree} is not a directory")
    series = lab.series
    require_fit(series, tree)
    if options.with_tests:
        series = with_tests(series, lab.settings.repository, tree)
    apply_series(series, tree)
    print(f"Applied {len(series.patches)} patches to Linux {kernel_version(tree)} in {tree}"
          f"{', as commits' if is_work_tree(tree) else ''}.")
    return 0
