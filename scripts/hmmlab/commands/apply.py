# SPDX-License-Identifier: GPL-2.0
"""lab apply"""

import argparse
from pathlib import Path

from ..builds.lab import Lab
from ..series.applying import apply_series
from ..series.fit import fit
from ..series.intree import with_tests
from ..series.release import kernel_version
from ..support.errors import LabError
from ..support.git import is_work_tree

HELP = "apply the series to a kernel tree: as commits if it is a git work tree"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", type=Path)
    parser.add_argument("--with-tests", action="store_true",
                        help="also add testgpu and the kselftests")
    parser.add_argument("--dry-run", action="store_true",
                        help="say whether the series fits, and which fixes the tree has")


def run(lab: Lab, options: argparse.Namespace) -> int:
    tree: Path = options.tree
    if not tree.is_dir():
        raise LabError(f"{tree} is not a directory")
    fitted = fit(lab.series, tree)
    series = fitted.needed
    if options.with_tests:
        series = with_tests(series, lab.settings.repository, tree)
    if not options.dry_run:
        apply_series(series, tree)
    for note in fitted.notes:
        print(note[0].upper() + note[1:] + ".")
    print(f"{'Would apply' if options.dry_run else 'Applied'} {len(series.patches)} patches to "
          f"Linux {kernel_version(tree)} in {tree}{', as commits' if is_work_tree(tree) else ''}.")
    return 0
